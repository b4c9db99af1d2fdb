"""Content Credentials and tags, on files that are signed here."""

import socket
from datetime import UTC, datetime, timedelta

import c2pa
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from PIL import ExifTags, Image
from PIL.PngImagePlugin import PngInfo

from tellframe import TellframeError
from tellframe.analysis.report.rendering import render
from tellframe.explain.provenance import TRUST_VARIABLE, check_trust_list, read_credentials, read_provenance, read_tags
from tests.videos import numbered, write_numbered

GENERATED = "http://cv.iptc.org/newscodes/digitalsourcetype/trainedAlgorithmicMedia"
ACTION = {"action": "c2pa.created", "digitalSourceType": GENERATED, "softwareAgent": {"name": "<b>Dreamer"}}
MANIFEST = {
    "claim_generator_info": [{"name": "Studio"}],
    "assertions": [{"label": "c2pa.actions", "data": {"actions": [ACTION]}}],
}


def certificate(name, key, issuer, issuer_key):
    def named(text):
        return x509.Name.from_rfc4514_string(f"CN={text},O={text}")

    is_root, now = key is issuer_key, datetime.now(UTC)
    draft = x509.CertificateBuilder(
        named(issuer),
        named(name),
        key.public_key(),
        x509.random_serial_number(),
        now - timedelta(1),
        now + timedelta(1),
    )
    for extension, critical in [
        (x509.BasicConstraints(is_root, None), True),
        (x509.KeyUsage(True, False, False, False, False, is_root, False, False, False), True),
        (x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False),
        (x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key()), False),
        *[(x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.EMAIL_PROTECTION]), False)] * (not is_root),
    ]:
        draft = draft.add_extension(extension, critical)
    return draft.sign(issuer_key, hashes.SHA256()).public_bytes(Encoding.PEM)


@pytest.fixture
def sign(tmp_path):
    """Signs a file as Newsroom, whose authority's certificate is in root.pem. The result has no extension."""
    root, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    (tmp_path / "root.pem").write_bytes(certificate("Root", root, "Root", root))
    secret = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    signer = c2pa.Signer.from_info(
        c2pa.C2paSignerInfo(b"es256", certificate("Newsroom", key, "Root", root), secret, None)
    )

    def signed(path, address=None):
        with c2pa.Builder(MANIFEST) as builder:
            if address:
                builder.set_no_embed()
                builder.set_remote_url(address)
            builder.sign_file(path, out := path.with_stem("signed"), signer)
        return out.rename(tmp_path / "download")

    return signed


def picture(path, **options):
    Image.fromarray(numbered(1)).save(path, **options)
    return path


@pytest.mark.parametrize("name", ["a.jpg", "a.heic", "a.mp4"])
def test_credentials_are_verified_and_a_change_to_the_file_is_found(sign, name, tmp_path, monkeypatch):
    plain = write_numbered(tmp_path / name, stamps=range(3)) if name == "a.mp4" else picture(tmp_path / name)
    assert read_credentials(plain) == {"state": "absent"}
    found = read_provenance(file := sign(plain))
    assert (found["credentials"]["state"], found["credentials"]["signer"]) == ("valid", "Newsroom")
    assert found["says_generated"] and not read_provenance(plain)["says_generated"]
    html = render("provenance.html", record={"provenance": found}).decode()
    assert "created with &lt;b&gt;Dreamer: made by generative AI" in html and "signer unconfirmed" in html

    monkeypatch.setenv(TRUST_VARIABLE, str(tmp_path / "root.pem"))
    assert read_credentials(file)["state"] == "trusted"
    content = bytearray(file.read_bytes())
    content[content.rindex(b"mdat") + 20 if b"mdat" in content else -10] ^= 1
    file.write_bytes(content)
    assert read_credentials(file)["state"] == "invalid" and "mismatch" in read_credentials(file)["faults"][0]


def test_credentials_that_lie_elsewhere_are_not_fetched(sign, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        file = sign(picture(tmp_path / "a.jpg"), f"http://127.0.0.1:{server.getsockname()[1]}/a.c2pa")
        assert read_credentials(file) == {"state": "remote"}
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_trust_list_that_is_no_use_is_refused(tmp_path, monkeypatch):
    (tmp_path / "list.pem").write_text("<html>Not found</html>")
    monkeypatch.setenv(TRUST_VARIABLE, str(tmp_path / "list.pem"))
    with pytest.raises(TellframeError, match="must name a PEM file"):
        check_trust_list()


def test_tags_tell_of_cameras_and_generators_and_keep_a_place_to_themselves(tmp_path):
    exif = Image.Exif()
    exif.update({ExifTags.Base.Model: "Cam 5", ExifTags.Base.DateTime: "2020:01:02 03:04:05"})
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitude] = (48.0, 51.0, 29.0)
    xmp = f'<r xmp:ModifyDate="2020-01-02T03:04:05" stEvt:parameters="saved" i:DigitalSourceType="{GENERATED}"/>'
    assert dict(tags := read_tags(picture(tmp_path / "a.jpg", exif=exif, xmp=xmp.encode()))) == {
        "Camera": "Cam 5",
        "Changed": "2020-01-02 03:04:05",
        "Place": "recorded in the file, and not shown here",
        "Source": "made by generative AI",
    }
    assert len(tags) == 4
    (texts := PngInfo()).add_text("parameters", "a face, Steps: 20")
    assert read_tags(picture(tmp_path / "a.png", pnginfo=texts)) == [("Generator's settings", "a face, Steps: 20")]
    assert "Lavf" in dict(read_tags(write_numbered(tmp_path / "a.mp4", stamps=range(3))))["Encoder"]


def test_a_generators_tag_is_found_behind_damaged_tags_many_others_and_any_spelling_of_xmp(tmp_path):
    edits = "".join(f'<rdf:li stEvt:softwareAgent="Editor {number}"/>' for number in range(30))
    credit = "<dc:creator>\n<rdf:Seq>\n<rdf:li>Ana</rdf:li></rdf:Seq></dc:creator>"
    xmp = f"{credit}<rdf:Seq>{edits}</rdf:Seq><r i:DigitalSourceType='{GENERATED}'/>"
    found = read_provenance(picture(tmp_path / "a.webp", exif=b"no tags at all", xmp=xmp.encode()))
    assert found["says_generated"] and found["tags"][:2] == [("Source", "made by generative AI"), ("Credit", "Ana")]
