import type { ComponentChildren } from "preact";
import type { Loaded } from "../api/load";
import { type Condition, conditionOf, type Flow } from "../api/status";
import type { Input, Output, Stage } from "../api/types";
import { Stat } from "../parts/card";
import { Load } from "../parts/states";
import { When } from "../parts/when";
import { bytes, decimal, whole } from "../text/format";
import { t } from "../text/language";

export function PipelineView({ flow }: { flow: Loaded<Flow> }) {
  return (
    <Load of={flow} height={420}>
      {({ status, accepted, delivered }) => (
        <>
          <div class="halves pipeline">
            <section class="stack" aria-label={t.inputs}>
              <h2>{t.inputs}</h2>
              {status.inputs.map((input) => (
                <InputCard key={input.name} input={input} rate={accepted.get(input.name)} />
              ))}
            </section>
            <section class="stack" aria-label={t.outputs}>
              <h2>{t.outputs}</h2>
              {status.outputs.map((output) => (
                <OutputCard key={output.name} output={output} rate={delivered.get(output.name)} />
              ))}
            </section>
          </div>
          <dl class="stats small">
            <Stat name={t.version}>{status.version}</Stat>
            <Stat name={t.started}>
              <When at={status.started_at} as="minute" />
            </Stat>
            <Stat name={t.keyId} hint={t.keyIdHelp}>
              {status.key_id}
            </Stat>
          </dl>
        </>
      )}
    </Load>
  );
}

type Entry = keyof typeof t.ledger;

function Figure({ entry, value }: { entry: Entry; value: string }) {
  const [name = "", hint] = t.ledger[entry];
  return (
    <Stat name={name} hint={hint}>
      {value}
    </Stat>
  );
}

/** A total and the parts that make it up, as a sum and as a bar. */
function Balance({ total, parts }: { total: [Entry, number]; parts: [Entry, number, tone: string][] }) {
  return (
    <>
      <dl class="stats balance">
        {[total, ...parts].map(([entry, value]) => (
          <Figure key={entry} entry={entry} value={whole(value)} />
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

function InputCard({ input, rate }: { input: Input; rate?: number }) {
  const refusals = Object.entries(input.refused ?? {}).filter(([, count]) => count > 0);
  return (
    <StageCard
      stage={input}
      rate={rate}
      condition={!input.configured ? "removed" : input.failing ? "failing" : "healthy"}
    >
      <Balance
        total={["accepted", input.accepted]}
        parts={[
          ["routed", input.routed, "good"],
          ["filtered", input.filtered, "faint"],
          ["unmatched", input.unmatched, "fair"],
        ]}
      />
      <dl class="stats small">
        <Figure entry="unreadable" value={whole(input.dead)} />
        <Figure entry="failures" value={whole(input.failures)} />
        <Stat name={t.refused}>
          {refusals.map(([reason, count]) => `${reason} ${whole(count)}`).join(" · ") || "0"}
        </Stat>
      </dl>
    </StageCard>
  );
}

function OutputCard({ output, rate }: { output: Output; rate?: number }) {
  return (
    <StageCard stage={output} rate={rate} condition={conditionOf(output, rate)}>
      <Balance
        total={["received", output.received]}
        parts={[
          ["delivered", output.delivered, "good"],
          ["pending", output.pending, "fair"],
          ["dead", output.dead, "poor"],
        ]}
      />
      <dl class="stats small">
        <Figure entry="spool" value={bytes(output.spool_bytes)} />
        <Figure entry="deadBytes" value={bytes(output.dead_bytes)} />
        <Figure entry="repeats" value={whole(output.repeats)} />
        <Figure entry="failures" value={whole(output.failures)} />
      </dl>
    </StageCard>
  );
}

const tones: Record<Condition, string> = { healthy: "good", failing: "poor", behind: "fair", removed: "neutral" };

interface StageProps {
  stage: Stage;
  condition: Condition;
  rate?: number;
  children: ComponentChildren;
}

function StageCard({ stage, condition, rate, children }: StageProps) {
  return (
    <article class="card" aria-label={stage.name}>
      <header>
        <h3 class="clip" title={stage.address}>
          {stage.name} <span class="muted">{stage.address}</span>
        </h3>
        <div class="row">
          {rate !== undefined && stage.configured && <small>{t.perSecond(decimal(rate))}</small>}
          <span class={`badge ${tones[condition]}`}>{t.conditions[condition]}</span>
        </div>
      </header>
      {children}
      {stage.last_error && (
        <div class={stage.failing ? "notice poor" : "notice neutral"}>
          <p>
            <strong>
              {t.lastError} {stage.last_error_at && <When at={stage.last_error_at} as="ago" />}
            </strong>
            <br />
            {stage.last_error}
          </p>
        </div>
      )}
    </article>
  );
}
