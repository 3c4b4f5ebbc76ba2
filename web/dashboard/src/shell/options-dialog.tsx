import { useState } from "preact/hooks";
import { FormDialog } from "../parts/dialog";
import { Select } from "../parts/select";
import { useDashboard } from "../state/context";
import { t } from "../text/language";

export function OptionsDialog({ onClose }: { onClose(): void }) {
  const { state, setup, zone, go } = useDashboard();
  const [tz, setTz] = useState(state.tz === zone ? zone : "");
  const [bots, setBots] = useState(state.bots);
  const [ruleText, setRuleText] = useState(state.rules.join("\n"));
  const rules = [...new Set(ruleText.split("\n").map((line) => line.trim()))].filter(Boolean);
  const badRule = rules.find((rule) => !rule.startsWith("/"));

  const local = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const zones = new Set(["", local, "UTC", zone, ...Intl.supportedValuesOf("timeZone")]);
  const zoneName = (name: string) =>
    !name ? t.serverZone(setup.timezone) : name === local ? t.browserZone(name) : name;
  return (
    <FormDialog
      title={t.options}
      problem={badRule && t.badRule(badRule)}
      onApply={() => go({ tz, bots, rules })}
      onClose={onClose}
    >
      <div class="labelled">
        {t.timeZone}
        <Select
          label={t.timeZone}
          value={tz}
          options={[...zones].map((name) => [name, zoneName(name)])}
          onChange={setTz}
        />
      </div>
      <label class="check">
        <input type="checkbox" checked={bots} onChange={(event) => setBots(event.currentTarget.checked)} />
        {t.includeBots}
      </label>
      <label>
        {t.pageRules}
        <textarea
          rows={4}
          placeholder={"/item/:id\n/docs/*"}
          spellcheck={false}
          value={ruleText}
          onInput={(event) => setRuleText(event.currentTarget.value)}
        />
        <small>{t.pageRulesHelp}</small>
      </label>
    </FormDialog>
  );
}
