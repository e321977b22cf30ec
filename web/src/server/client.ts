/** Requests to the server. Addresses are relative, so the page works under any URL prefix. */
import { signal } from "@preact/signals";
import type { Exact, Method, Path, Question, Reply } from "./api";
import { token } from "./token";

/** Changes when anything in the atlas does, whoever changed it. Every answer carries it. */
export const revision = signal<string | null>(null);

/** Why nothing can be asked, while that lasts. */
export const trouble = signal<{ text: string; needsToken: boolean } | null>(null);
/** How often such trouble has ended, so that what failed can be asked again. */
export const recoveries = signal(0);

/** A failure that `trouble` tells of. */
export class Unreachable extends Error {}

function unreachable(text: string, needsToken = false): never {
  if (trouble.peek()?.text !== text) trouble.value = { text, needsToken };
  throw new Unreachable(text);
}

async function reasonOf(response: Response): Promise<string> {
  const body = await response.json().catch(() => null);
  if (!body && response.status === 413) return "That is too large to send.";
  return body?.detail ?? `The server answered ${response.status} ${response.statusText}.`;
}

async function request(method: Method, path: string, body: unknown): Promise<Response> {
  const response = await fetch(`api/${path}`, {
    method: method.toUpperCase(),
    headers: { "content-type": "application/json", "x-oddstar-token": token() ?? "" },
    body: method === "get" ? null : JSON.stringify(body),
  }).catch(() => null);
  // A proxy answers 502 for a server that is not there.
  if (!response || response.status === 502) unreachable("The server does not answer. Is oddstar still running?");
  if (response.status === 401) unreachable(await reasonOf(response), true);
  if (trouble.peek()) {
    trouble.value = null;
    recoveries.value++;
  }
  if (!response.ok) throw new Error(await reasonOf(response));
  const now = response.headers.get("x-atlas-revision");
  // Revisions sort in the order in which the server saw them, so a late answer cannot turn the page back.
  if (now && now > (revision.peek() ?? "")) revision.value = now;
  return response;
}

async function pictureOf(response: Response) {
  const bytes = await response.arrayBuffer();
  const length = new DataView(bytes).getUint32(0, true);
  const facts = JSON.parse(new TextDecoder().decode(new Uint8Array(bytes, 4, length)));
  return { ...facts, pixels: new Uint16Array(bytes, 4 + length) };
}

export async function send<M extends Method, P extends Path<M>, Q extends Question<P, M>>(
  method: M,
  path: P,
  question: Exact<Q, Question<P, M>>,
): Promise<Reply<P, M>> {
  const response = await request(method, path, question);
  return path === "picture" ? pictureOf(response) : response.status === 204 ? (undefined as never) : response.json();
}

export function ask<P extends Path, Q extends Question<P>>(path: P, question: Exact<Q, Question<P>>) {
  return send<"post", P, Q>("post", path, question);
}

export async function download(path: Path, question: object, name: string): Promise<void> {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await request("post", path, question)).blob());
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
