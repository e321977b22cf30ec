import { useLayoutEffect } from "preact/hooks";

/** Keyboard shortcuts, by key in lower case, after "mod+" (Ctrl or Cmd) and then "shift+". They rest while typing. */
export function useKeys(actions: Record<string, (event: KeyboardEvent) => void>): void {
  useLayoutEffect(() => {
    const listen = (event: KeyboardEvent) => {
      const typing =
        (event.target as Element).closest("input, textarea, select") ?? document.querySelector(":popover-open");
      const prefix = event.ctrlKey || event.metaKey ? `mod+${event.shiftKey ? "shift+" : ""}` : "";
      const action = actions[prefix + event.key.toLowerCase()];
      if (!action || typing || event.altKey || event.defaultPrevented) return;
      event.preventDefault();
      action(event);
    };
    addEventListener("keydown", listen);
    return () => removeEventListener("keydown", listen);
  });
}
