// The ledger of one input or output.
import type { ComponentChildren } from "preact";
import { toneOf } from "../api/status";
import type { Input, Output, Problem, Stage } from "../api/types";
import { Stat } from "../parts/card";
import { When } from "../parts/when";
import { bytes, decimal, measure, problemName, whole } from "../text/format";
import { t } from "../text/language";

type Entry = keyof typeof t.ledger;

function Figure({ entry, children }: { entry: Entry; children: ComponentChildren }) {
  const [name = "", hint] = t.ledger[entry];
  return (
    <Stat name={name} hint={hint}>
      {children}
    </Stat>
  );
}

/** A total and the parts that make it up, as a sum and as a bar. */
function Balance({ total, parts }: { total: [Entry, number]; parts: [Entry, number, tone: string][] }) {
  return (
    <>
      <dl class="stats balance">
        {[total, ...parts].map(([entry, value]) => (
          <Figure key={entry} entry={entry}>
            {whole(value)}
          </Figure>
        ))}
      </dl>
      <div class="shares">
        {parts.map(
          ([entry, value, tone]) => value > 0 && <span key={entry} class={tone} style={{ flexGrow: value }} />,
        )}
      </div>
    </>
  );
}

function Heartbeat({ stage: { heartbeat } }: { stage: Stage }) {
  if (!heartbeat) return null;
  return (
    <Figure entry="heartbeat">
      {measure(heartbeat.delay_seconds * 1000, "ms")}{" "}
      <span class="muted">
        <When at={heartbeat.at} as="ago" />
      </span>
    </Figure>
  );
}

export function InputCard({ input, problem }: { input: Input; problem?: Problem }) {
  const refusals = Object.entries(input.refused ?? {}).filter(([, count]) => count > 0);
  return (
    <StageCard stage={input} problem={problem}>
      <Balance
        total={["accepted", input.accepted]}
        parts={[
          ["routed", input.routed, "good"],
          ["filtered", input.filtered, "faint"],
          ["unmatched", input.unmatched, "fair"],
        ]}
      />
      <dl class="stats small figures">
        {input.lag !== undefined && <Figure entry="lag">{whole(input.lag)}</Figure>}
        <Figure entry="unreadable">{whole(input.dead)}</Figure>
        <Figure entry="failures">{whole(input.failures)}</Figure>
        <Figure entry="refused">
          {refusals.length === 0 && "0"}
          {refusals.map(([reason, count]) => (
            <div key={reason}>
              {whole(count)} <span class="muted">{reason}</span>
            </div>
          ))}
        </Figure>
        <Heartbeat stage={input} />
      </dl>
    </StageCard>
  );
}

function Space({ entry, used, limit }: { entry: Entry; used: number; limit?: number }) {
  return (
    <Figure entry={entry}>
      {bytes(used)} {limit ? <span class="muted">/ {bytes(limit)}</span> : null}
    </Figure>
  );
}

export function OutputCard({ output, problem }: { output: Output; problem?: Problem }) {
  const { pending_seconds: waited } = output;
  return (
    <StageCard stage={output} problem={problem}>
      <Balance
        total={["received", output.received]}
        parts={[
          ["delivered", output.delivered, "good"],
          ["pending", output.pending, "fair"],
          ["dead", output.dead, "poor"],
        ]}
      />
      <dl class="stats small figures">
        <Space entry="spool" used={output.spool_bytes} limit={output.spool_limit} />
        <Figure entry="oldest">{measure(waited ? waited * 1000 : null, "ms")}</Figure>
        <Space entry="deadBytes" used={output.dead_bytes} limit={output.dead_limit} />
        <Figure entry="repeats">{whole(output.repeats)}</Figure>
        <Figure entry="failures">{whole(output.failures)}</Figure>
        <Heartbeat stage={output} />
      </dl>
    </StageCard>
  );
}

function StageCard({ stage, problem, children }: { stage: Stage; problem?: Problem; children: ComponentChildren }) {
  const { name, address, configured, rate } = stage;
  const [tone, condition] = problem
    ? [toneOf(problem), problemName(problem.kind)]
    : configured
      ? ["good", t.healthy]
      : ["neutral", t.problems.removed];
  return (
    <article class="card" aria-label={name}>
      <header>
        <h3 class="clip" title={address}>
          {name} {address !== `${name}:` && <span class="muted">{address}</span>}
        </h3>
        <div class="row">
          {rate !== undefined && configured && <small>{t.perSecond(decimal(rate))}</small>}
          <span class={`badge ${tone}`}>{condition}</span>
        </div>
      </header>
      {children}
      {stage.last_error && (
        <div class="notice neutral">
          <p>
            <strong>{t.lastError}</strong>{" "}
            <span class="muted">{stage.last_error_at && <When at={stage.last_error_at} as="ago" />}</span>
            <br />
            <code>{stage.last_error}</code>
          </p>
        </div>
      )}
    </article>
  );
}
