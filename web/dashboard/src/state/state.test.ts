import assert from "node:assert/strict";
import { test } from "node:test";
import { type Filter, formatFilter, is, parseFilter, withFilters } from "./filters";
import { address, changed, parseState, type State } from "./state";

const awkward = ["", "a|b", "back\\slash\\", ":is:", "100% &=+#", "首页", "two\nlines"];

test("any value survives a filter and the address", () => {
  const filter: Filter = { field: "arg_http://cdn.example/a.png", operator: "any", values: awkward };
  assert.deepEqual(parseFilter(formatFilter(filter)), filter);
  const state: State = {
    ...parseState(""),
    view: "explore",
    range: { from: 1_000, to: 2_000 },
    tz: "Etc/GMT+5",
    filters: [formatFilter(filter), ...awkward.map((value) => is("page", value))],
    rules: ["/item/:id"],
    bots: true,
  };
  assert.deepEqual(parseState(address(state)), state);
});

test("nonsense in the address gives the defaults", () => {
  assert.equal(address(parseState("?view=constructor&range=1y&from=soon&bots=maybe")), "./");
});

test("a click on a row replaces the last one on its field", () => {
  const filters = ["page:is:/a", "page:not:/b", "site:is:x"];
  assert.deepEqual(withFilters(filters, "page:is:/c"), ["page:not:/b", "site:is:x", "page:is:/c"]);
});

test("a filter that would empty another view stays behind", () => {
  const state = parseState("?view=errors&filter=arg_exDescription:is:boom&filter=page:is:/a");
  assert.deepEqual(changed(state, { view: "overview" }).filters, ["page:is:/a"]);
  assert.deepEqual(changed(state, { view: "explore" }).filters, state.filters);
});
