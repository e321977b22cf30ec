import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { atlas } from "../state/atlas";
import type { Exact, Path, Question, Reply } from "./api";
import { ask } from "./client";

export interface Answer<T, Q = object> {
  /** The newest answer, which belongs to an earlier question while `busy`. */
  value?: T;
  /** The question that `value` answers. */
  question?: Q;
  error?: string;
  busy: boolean;
  retry?: () => void;
}

const SLOW: ReadonlySet<Path> = new Set(["stacks", "explanation", "gallery", "comparison", "families"]);
const PAINTING_MS = 20;
const pause = (milliseconds: number) => new Promise((resume) => setTimeout(resume, milliseconds));
const quick = new Set<Promise<unknown>>();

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
  const key = question && JSON.stringify([path, question, atlas.value.revision]);
  const [last, setLast] = useState<{ key?: string; value?: Reply<P>; question?: Q; error?: string }>({});
  const flying = useRef(false);

  useLayoutEffect(() => {
    if (!key || !question || flying.current || last.key === key) return;
    flying.current = true;
    inTurn(path, () => ask<P, Q>(path, question))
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
