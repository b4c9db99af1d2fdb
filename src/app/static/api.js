// The server's HTTP API. A refusal becomes an error with the server's own words, and its status.

const UNREACHABLE = "The app is not answering. If it was stopped, start it again with: tellframe serve";

const refusal = (status, text) => Object.assign(new Error(status ? text : UNREACHABLE), { status });

export async function call(method, path, body) {
  const json = body && { body: JSON.stringify(body), headers: { "Content-Type": "application/json" }, keepalive: true };
  let response, text;
  try {
    response = await fetch(`api/${path}`, { method, ...json });
    text = await response.text();
  } catch {
    throw refusal(0);
  }
  if (!response.ok) throw refusal(response.status, text);
  return text && JSON.parse(text);
}

// fetch cannot tell how much it has sent.
export function upload(file, onProgress, signal) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("PUT", `api/files/${encodeURIComponent(file.name.toWellFormed?.() ?? file.name)}`);
    request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onloadend = () => {
      if (request.status === 200 || request.status === 201) {
        resolve({ found: JSON.parse(request.responseText), known: request.status === 200 });
      } else {
        reject(refusal(request.status, request.responseText));
      }
    };
    signal.onabort = () => request.abort();
    request.send(file);
  });
}
