import type { ComponentChildren } from "preact";
import { Hint } from "./hint";

interface CardProps {
  title: string;
  hint?: string;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Card({ title, hint, actions, children }: CardProps) {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>
          {title}
          {hint && <Hint about={title} text={hint} />}
        </h2>
        {actions}
      </header>
      {children}
    </section>
  );
}

/** A number with its name and its definition. */
export function Stat({ name, hint, children }: { name: string; hint?: string; children: ComponentChildren }) {
  return (
    <div class="stat">
      <dt>
        {name}
        {hint && <Hint about={name} text={hint} />}
      </dt>
      <dd>{children}</dd>
    </div>
  );
}
