import type { Loaded } from "../api/load";
import { problemOf, toneOf } from "../api/status";
import type { Problem, Status } from "../api/types";
import { Stat } from "../parts/card";
import { Icon } from "../parts/icon";
import { Load } from "../parts/states";
import { When } from "../parts/when";
import { problemName, problemText, whole } from "../text/format";
import { t } from "../text/language";
import { InputCard, OutputCard } from "./stages";

export function PipelineView({ loaded }: { loaded: Loaded<Status> }) {
  return (
    <Load of={loaded} height={420}>
      {(status) => (
        <>
          {/* An answer from before an error says nothing of the present. */}
          {!loaded.error && <Problems problems={status.problems ?? []} />}
          <div class="halves pipeline">
            <section class="stack" aria-label={t.inputs}>
              <h2>{t.inputs}</h2>
              {status.inputs.map((input) => (
                <InputCard key={input.name} input={input} problem={problemOf(status, "input", input)} />
              ))}
            </section>
            <section class="stack" aria-label={t.outputs}>
              <h2>{t.outputs}</h2>
              {status.outputs.map((output) => (
                <OutputCard key={output.name} output={output} problem={problemOf(status, "output", output)} />
              ))}
            </section>
          </div>
          <Process status={status} />
        </>
      )}
    </Load>
  );
}

function Problems({ problems }: { problems: Problem[] }) {
  if (problems.length === 0) {
    return (
      <div class="notice good">
        <Icon name="check" />
        <p>{t.noProblems}</p>
      </div>
    );
  }
  return (
    <>
      {problems.map((problem) => (
        <div key={[problem.cause, problem.input, problem.output].join()} class={`notice ${toneOf(problem)}`}>
          <Icon name="warning" />
          <p>
            <strong>{problemName(problem.kind)}</strong> {problemText(problem, "message")}
            <br />
            <strong>{t.whatToDo}</strong> {problemText(problem, "fix")}
          </p>
        </div>
      ))}
    </>
  );
}

function Process({ status: { version, started_at, key_id, keys = [], access_log_dropped } }: { status: Status }) {
  return (
    <dl class="stats small process">
      <Stat name={t.version}>{version}</Stat>
      <Stat name={t.started}>
        <When at={started_at} as="minute" />
      </Stat>
      <Stat name={t.keyId} hint={t.keyIdHelp}>
        {key_id}
      </Stat>
      {keys.some(({ id }) => id !== key_id) && (
        <Stat name={t.keysSeen}>{keys.map(({ id, events }) => `${id} (${whole(events)})`).join(" · ")}</Stat>
      )}
      {access_log_dropped > 0 && <Stat name={t.accessLogDropped}>{whole(access_log_dropped)}</Stat>}
    </dl>
  );
}
