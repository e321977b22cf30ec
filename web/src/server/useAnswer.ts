import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { atlas } from "../state/atlas";
import type { Exact, Path, Question, Reply } from "./api";
import { ask, recoveries } from "./client";

export interface Answer<T, Q = object> {
  /** The newest answer, which belongs to an earlier question while `busy`. */
  value?: T;
  /** The question that `value` answers. */
  question?: Q;
  error?: string;
  busy: boolean;
  retry?: () => void;
}

const SLOW: ReadonlySet<Path> = new Set(["stacks", "explanation", "gallery", "comparison", "families", "more-like"]);
/** No label or group changes their answers. */
const STEADY: ReadonlySet<Path> = new Set([
  "star",
  "explanation",
  "gallery",
  "families",
  "identical-groups",
  "findings",
  "headlines",
]);
const FORESEEN_KEPT = 16;
const PAINTING_MS = 20;
const pause = (milliseconds: number) => new Promise((resume) => setTimeout(resume, milliseconds));
const quick = new Set<Promise<unknown>>();

const foreseen = new Map<string, { coming: Promise<unknown>; value?: unknown }>();

function keyOf(path: Path, question: unknown): string {
  const { revision, stars_revision } = atlas.value;
  return JSON.stringify([path, question, STEADY.has(path) ? stars_revision : revision, recoveries.value]);
}

/** Ask now what `useAnswer` will ask soon. */
export function foresee<P extends Path, Q extends Question<P>>(path: P, question: Exact<Q, Question<P>>): void {
  const key = keyOf(path, question);
  if (foreseen.has(key)) return;
  const coming = ask<P, Q>(path, question);
  foreseen.set(key, { coming });
  coming.then(
    (value) => foreseen.has(key) && foreseen.set(key, { coming, value }),
    () => foreseen.delete(key),
  );
  for (const old of [...foreseen.keys()].slice(0, -FORESEEN_KEPT)) foreseen.delete(old);
}

/** Slow questions wait for the quick ones of the same change, so that the panels are painted first. */
async function inTurn<T>(path: Path, asking: () => Promise<T>): Promise<T> {
  if (SLOW.has(path)) {
    await pause(0);
    await Promise.allSettled(quick);
    await pause(PAINTING_MS);
    return asking();
  }
  const answer = asking();
  quick.add(answer);
  return answer.finally(() => quick.delete(answer));
}

/**
 * Keep asking the server the current question; null asks nothing.
 * One request is in flight at a time, so answers arrive in order and a drag cannot flood the server.
 */
export function useAnswer<P extends Path, Q extends Question<P>>(
  path: P,
  question: Exact<Q, Question<P>> | null,
): Answer<Reply<P>, Q> {
  const key = question && keyOf(path, question);
  const [last, setLast] = useState<{ key?: string; value?: Reply<P>; question?: Q; error?: string }>({});
  const flying = useRef(false);

  useLayoutEffect(() => {
    if (!key || !question || last.key === key) return;
    const early = foreseen.get(key) as { coming: Promise<Reply<P>>; value?: Reply<P> } | undefined;
    if (early?.value) return setLast({ key, value: early.value, question });
    if (flying.current) return;
    flying.current = true;
    inTurn(path, () => early?.coming ?? ask<P, Q>(path, question))
      .then(
        (value) => ({ key, value, question }),
        (error: Error) => ({ key, error: error.message }),
      )
      .then((result) => {
        flying.current = false;
        setLast(result);
      });
  });

  if (!key) return { busy: false };
  const busy = last.key !== key;
  return {
    value: last.value,
    question: last.question,
    error: busy ? undefined : last.error,
    busy,
    retry: () => setLast({}),
  };
}
