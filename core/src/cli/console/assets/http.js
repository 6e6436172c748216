// Requests to this server, with its token if it wants one.
import { byId } from './dom.js';

let signingIn;

function signIn() {
  const dialog = byId('sign-in');
  byId('refused').hidden = !sessionStorage.getItem('token');
  dialog.oncancel = (event) => event.preventDefault();
  dialog.showModal();
  return new Promise((done) => {
    dialog.onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem('token', byId('token').value.replace(/[^!-~]/g, ''));
      dialog.close();
      signingIn = undefined;
      done();
    };
  });
}

/** Resolves to `{ body, headers }`. A refusal throws an error with its `status`. */
export async function request(path, { method = 'GET', query, body, signal } = {}) {
  const token = sessionStorage.getItem('token');
  const headers = { ...(body && { 'content-type': 'application/json' }), ...(token && { authorization: `Bearer ${token}` }) };
  const url = query ? `${path}?${new URLSearchParams(query)}` : path;
  const response = await fetch(url, { method, headers, signal, body: body && JSON.stringify(body) });
  if (response.status === 401) {
    await (signingIn ??= signIn());
    return request(path, { method, query, body, signal });
  }
  const answer = await response.json().catch((error) => (response.ok ? Promise.reject(error) : {}));
  if (response.ok) return { body: answer, headers: response.headers };
  throw Object.assign(new Error(answer.error?.message ?? `the server answered ${response.status}`), { status: response.status });
}

export const api = async (route, options) => (await request(`/console/api/${route}`, options)).body;
