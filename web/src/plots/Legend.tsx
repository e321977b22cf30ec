export interface Key {
  name: string;
  color: string;
  detail?: string;
  hint?: string;
  /** It names a shaded stretch, and not a curve or stars. */
  shaded?: boolean;
}

export function Legend({ keys }: { keys: Key[] }) {
  return (
    <ul class="legend">
      {keys.map(({ name, color, detail, hint, shaded }, index) => (
        <li key={index} title={hint ? `${name}; ${hint}` : name}>
          <i class={shaded ? "shaded" : undefined} style={{ background: color }} />
          <span class="clip">{name}</span>
          {detail && <small>{detail}</small>}
        </li>
      ))}
    </ul>
  );
}
