"""The databases' tables. Each starts at version 1, and takes the same steps from there whether it is new or old."""

from sqlite3 import Connection

VERSION = 2
FIRST = {
    "annotate": """
        CREATE TABLE clips (
            id TEXT PRIMARY KEY, video TEXT UNIQUE, content TEXT, length INTEGER, fps INTEGER, chosen INTEGER,
            frames TEXT,  -- JSON: the video's frame number for each frame of the clip
            matrices TEXT  -- JSON: from the clip's unit square to the video's, for each frame
        );
        CREATE TABLE strokes (
            id TEXT PRIMARY KEY, clip TEXT, person TEXT, frame INTEGER, brush REAL,
            points TEXT,  -- JSON: [x, y] in the clip's unit square
            undone INTEGER DEFAULT 0, made_at TEXT DEFAULT CURRENT_TIMESTAMP
        );
        CREATE INDEX strokes_by_clip ON strokes (clip, person);
    """,
    "study": """
        CREATE TABLE study (json TEXT);
        CREATE TABLE people (person TEXT PRIMARY KEY);
        CREATE TABLE trials (
            id TEXT PRIMARY KEY, person TEXT, place INTEGER, block INTEGER, kind TEXT, condition TEXT,
            duration_ms INTEGER, video TEXT, label INTEGER, flagged INTEGER, beside TEXT, files TEXT, expected TEXT,
            shown_at TEXT, answer TEXT, shown_ms REAL, response_ms REAL, UNIQUE (person, place)
        );
    """,
}

_PEOPLE = (
    "ALTER TABLE people ADD consent TEXT",  # given or declined
    "ALTER TABLE people ADD consent_at TEXT",
    "ALTER TABLE people ADD consent_text TEXT",
    "ALTER TABLE people ADD session TEXT",  # the platform's other IDs, as they were in the link
    "CREATE TABLE withdrawn (digest TEXT PRIMARY KEY)",
)
_STEPS = {  # by the version that they lead to
    ("annotate", 2): (
        "CREATE TABLE people (person TEXT PRIMARY KEY, clip TEXT)",  # the clip that they last opened
        *_PEOPLE,
        "CREATE TABLE finished (person TEXT, clip TEXT, finished_at TEXT, PRIMARY KEY (person, clip))",
        "CREATE TABLE briefing AS SELECT '{}' AS json",
        "CREATE INDEX strokes_by_person ON strokes (person, clip)",
        # Spellings of one name become one painter, under the first. Each stroke remembers its own.
        "ALTER TABLE strokes ADD typed_as TEXT",
        """INSERT INTO people (person) SELECT person
           FROM (SELECT person, min(rowid) AS first FROM strokes GROUP BY folded(person)) ORDER BY first""",
        """UPDATE strokes SET typed_as = strokes.person, person = names.person
           FROM (SELECT person, folded(person) AS name FROM people GROUP BY person) AS names
           WHERE name = folded(strokes.person)""",
        "UPDATE people SET clip = (SELECT clip FROM strokes WHERE person = people.person ORDER BY rowid DESC)",
    ),
    # Spellings of one name stay apart, since each has trials of its own.
    ("study", 2): (
        *_PEOPLE,
        "ALTER TABLE people ADD number INTEGER",  # their row of the Latin square
        "UPDATE people SET number = (SELECT count(*) FROM people AS earlier WHERE earlier.rowid < people.rowid)",
    ),
}

FINISHED = ("done", "nothing")
# A query with a row for each person and each clip that they have paint on, or have finished.
CLIP_STATES = """
    SELECT person, clip, sum(stroke) AS strokes, max(at) AS last_at,
        CASE WHEN min(stroke) THEN 'started' WHEN max(stroke) THEN 'done' ELSE 'nothing' END AS state
    FROM (
        SELECT person, clip, 1 AS stroke, made_at AS at FROM strokes WHERE NOT undone
        UNION ALL SELECT person, clip, 0, finished_at FROM finished
    ) GROUP BY person, clip
"""


def version(connection: Connection) -> int:
    """0 for a file that is not one of ours."""
    return connection.execute("PRAGMA user_version").fetchone()[0]


def upgrade(connection: Connection, command: str) -> None:
    """Bring the database to `VERSION`, wholly or not at all."""
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        for step in range(version(connection) + 1, VERSION + 1):  # another process may have been first
            for statement in (*_STEPS[command, step], f"PRAGMA user_version = {step}"):
                connection.execute(statement)
