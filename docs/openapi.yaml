openapi: 3.1.0
info:
  title: alogd query API
  version: "1"
  description: |
    Read-only JSON on the admin port. The answers are the same on the embedded store and on Elasticsearch or
    OpenSearch. [api.md](api.md) has the definitions and examples. An unknown parameter is an error.
  license: {name: MIT, identifier: MIT}
servers:
  - url: http://127.0.0.1:8081/api
security:
  - {}
  - token: []

paths:
  /overview:
    get:
      operationId: overview
      summary: The summary, the time series and the top rows of seven breakdowns, sharing one pass over the events
      parameters:
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/tz"
        - $ref: "#/components/parameters/site"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/q"
        - $ref: "#/components/parameters/bots"
        - $ref: "#/components/parameters/rule"
        - $ref: "#/components/parameters/interval"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: The overview.
          content:
            application/json:
              schema:
                type: object
                required: [summary, series, breakdowns]
                properties:
                  summary: {$ref: "#/components/schemas/Summary"}
                  series: {$ref: "#/components/schemas/Series"}
                  breakdowns:
                    type: object
                    description: Keyed by field.
                    required: [page, source, arg_utm_campaign, ua_browser, ua_os, ua_device, country]
                    additionalProperties: {$ref: "#/components/schemas/Breakdown"}
        default: {$ref: "#/components/responses/Error"}

  /summary:
    get:
      operationId: summary
      summary: Totals, with those of the previous period and the live visitors
      parameters:
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/tz"
        - $ref: "#/components/parameters/site"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/q"
        - $ref: "#/components/parameters/bots"
        - $ref: "#/components/parameters/rule"
      responses:
        "200":
          description: The totals.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Summary"}
        default: {$ref: "#/components/responses/Error"}

  /live:
    get:
      operationId: live
      summary: Visitors with a pageview in the last five minutes; cheap enough to poll
      parameters:
        - $ref: "#/components/parameters/site"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/q"
        - $ref: "#/components/parameters/bots"
        - $ref: "#/components/parameters/rule"
      responses:
        "200":
          description: The live visitors.
          content:
            application/json:
              schema:
                type: object
                required: [live]
                properties:
                  live: {type: integer}
        default: {$ref: "#/components/responses/Error"}

  /series:
    get:
      operationId: series
      summary: Counts and visitors over time
      parameters:
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/tz"
        - $ref: "#/components/parameters/site"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/q"
        - $ref: "#/components/parameters/bots"
        - $ref: "#/components/parameters/rule"
        - $ref: "#/components/parameters/interval"
        - {name: scope, in: query, description: Defaults to pageviews., schema: {$ref: "#/components/schemas/Scope"}}
      responses:
        "200":
          description: The series.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Series"}
        default: {$ref: "#/components/responses/Error"}

  /breakdown:
    get:
      operationId: breakdown
      summary: The most common values of any field
      parameters:
        - {name: by, in: query, required: true, description: A field., schema: {type: string}, example: page}
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/tz"
        - $ref: "#/components/parameters/site"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/q"
        - $ref: "#/components/parameters/bots"
        - $ref: "#/components/parameters/rule"
        - $ref: "#/components/parameters/limit"
        - name: scope
          in: query
          description: >-
            Defaults to pageviews for site, page, source, country, visitor, ua_*, arg_utm_*, arg_page, arg_title
            and arg_referrer, and to all for any other field.
          schema: {$ref: "#/components/schemas/Scope"}
        - {name: format, in: query, schema: {enum: [json, csv], default: json}}
      responses:
        "200":
          description: The rows, largest first.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Breakdown"}
            text/csv:
              schema: {type: string}
        default: {$ref: "#/components/responses/Error"}

  /sites:
    get:
      operationId: sites
      summary: The sites that sent beacons, busiest first
      parameters:
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/bots"
      responses:
        "200":
          description: Up to 1,000 sites.
          content:
            application/json:
              schema:
                type: object
                required: [sites]
                properties:
                  sites: {type: array, items: {$ref: "#/components/schemas/Value"}}
        default: {$ref: "#/components/responses/Error"}

  /performance:
    get:
      operationId: performance
      summary: The percentiles of every built-in timing and vital
      parameters:
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/tz"
        - $ref: "#/components/parameters/site"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/q"
        - $ref: "#/components/parameters/bots"
        - $ref: "#/components/parameters/rule"
      responses:
        "200":
          description: lcp, inp, cls, fcp, ttfb, ht, lt, drt and timingValue, in that order, with or without samples.
          content:
            application/json:
              schema:
                type: object
                required: [metrics]
                properties:
                  metrics: {type: array, items: {$ref: "#/components/schemas/Metric"}}
        default: {$ref: "#/components/responses/Error"}

  /timings:
    get:
      operationId: timings
      summary: One timing or vital, with its histogram, its trend and a breakdown
      parameters:
        - name: metric
          in: query
          required: true
          description: >-
            A beacon parameter, such as drt or lcp. For alog's timing hits, ask for timingValue by arg_timingVar.
            The embedded store also measures any other parameter, and Elasticsearch those in `numeric_fields`.
          schema: {type: string}
        - {name: by, in: query, description: "A field for rows, such as page, ua_browser or ua_device.", schema: {type: string}}
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/tz"
        - $ref: "#/components/parameters/site"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/q"
        - $ref: "#/components/parameters/bots"
        - $ref: "#/components/parameters/rule"
        - $ref: "#/components/parameters/interval"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: The measurements.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/Metric"
                  - type: object
                    required: [histogram, interval, trend, rows]
                    properties:
                      histogram:
                        type: array
                        description: >-
                          Thirty bars of one width, and a last one for all larger samples.
                          Each holds the samples from `from` up to but not including `to`.
                        items:
                          type: object
                          required: [from, to, count]
                          properties:
                            from: {type: number}
                            to: {type: [number, "null"], description: Null in the last bar.}
                            count: {type: integer}
                      interval: {$ref: "#/components/schemas/Interval"}
                      trend:
                        type: array
                        items:
                          allOf:
                            - $ref: "#/components/schemas/Percentiles"
                            - {type: object, required: [time], properties: {time: {type: string, format: date-time}}}
                      rows:
                        type: array
                        description: The values of `by` with the most samples. Empty without `by`.
                        items:
                          allOf:
                            - $ref: "#/components/schemas/Percentiles"
                            - {type: object, required: [value], properties: {value: {type: string}}}
        default: {$ref: "#/components/responses/Error"}

  /errors:
    get:
      operationId: errors
      summary: Exceptions, grouped by description
      description: >-
        For a group's occurrences, ask /events with `scope=errors` and `filter=arg_exDescription:is:MESSAGE`.
        For the beacons of one occurrence's page load, filter /events by its `arg_sid`.
      parameters:
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/tz"
        - $ref: "#/components/parameters/site"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/q"
        - $ref: "#/components/parameters/bots"
        - $ref: "#/components/parameters/rule"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: The totals and the groups, largest first.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/Counts"
                  - type: object
                    required: [rows, more]
                    properties:
                      more: {$ref: "#/components/schemas/More"}
                      rows:
                        type: array
                        items:
                          allOf:
                            - $ref: "#/components/schemas/Counts"
                            - type: object
                              required: [message, first_seen, last_seen]
                              properties:
                                message: {type: string, description: arg_exDescription; empty if the beacons had none.}
                                first_seen: {type: string, format: date-time, description: Within the range.}
                                last_seen: {type: string, format: date-time}
        default: {$ref: "#/components/responses/Error"}

  /custom-events:
    get:
      operationId: customEvents
      summary: Custom events by category, action and label
      description: For one level alone, ask /breakdown with `scope=events` and `by=arg_eventCategory`.
      parameters:
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/tz"
        - $ref: "#/components/parameters/site"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/q"
        - $ref: "#/components/parameters/bots"
        - $ref: "#/components/parameters/rule"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: The totals and the combinations, largest first. A part that was not sent is empty.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/Counts"
                  - type: object
                    required: [rows, more]
                    properties:
                      more: {$ref: "#/components/schemas/More"}
                      rows:
                        type: array
                        items:
                          allOf:
                            - $ref: "#/components/schemas/Counts"
                            - type: object
                              required: [category, action, label]
                              properties:
                                category: {type: string, description: arg_eventCategory}
                                action: {type: string, description: arg_eventAction}
                                label: {type: string, description: arg_eventLabel}
        default: {$ref: "#/components/responses/Error"}

  /events:
    get:
      operationId: events
      summary: Events as they were written, newest first, bots and log lines included
      description: >-
        For a live tail, poll with `total=false` and a `from` a minute or so back, and skip the `event_id`s already
        shown: an event can arrive after a newer one.
      parameters:
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/tz"
        - $ref: "#/components/parameters/site"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/q"
        - $ref: "#/components/parameters/rule"
        - {name: bots, in: query, schema: {type: boolean, default: true}}
        - {name: scope, in: query, description: Defaults to all., schema: {$ref: "#/components/schemas/Scope"}}
        - {name: limit, in: query, schema: {type: integer, minimum: 0, maximum: 10000, default: 100}}
        - {name: cursor, in: query, description: The `next` of the page before., schema: {type: string}}
        - {name: total, in: query, description: False skips the counting., schema: {type: boolean, default: true}}
      responses:
        "200":
          description: A page. It may hold fewer events than the limit and still have a `next`.
          content:
            application/json:
              schema:
                type: object
                required: [events]
                properties:
                  total: {type: integer, description: Absent with total=false.}
                  next: {type: string, description: Absent on the last page.}
                  events: {type: array, items: {$ref: "#/components/schemas/Event"}}
        default: {$ref: "#/components/responses/Error"}

  /export:
    get:
      operationId: export
      summary: Every selected event as a download, newest first, streamed
      description: A download that fails midway is cut off without its end, so that clients report it as incomplete.
      parameters:
        - {name: format, in: query, schema: {enum: [jsonl, csv], default: jsonl}}
        - name: field
          in: query
          description: A CSV column; repeat for more. Without it, the usual fields, and the rest as JSON in `other_fields`.
          schema: {type: array, items: {type: string}}
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/tz"
        - $ref: "#/components/parameters/site"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/q"
        - $ref: "#/components/parameters/rule"
        - {name: bots, in: query, schema: {type: boolean, default: true}}
        - {name: scope, in: query, description: Defaults to all., schema: {$ref: "#/components/schemas/Scope"}}
        - {name: limit, in: query, description: Stop after this many. Defaults to all., schema: {type: integer, minimum: 1}}
      responses:
        "200":
          description: The events. A CSV cell that a spreadsheet would take for a formula begins with an apostrophe.
          content:
            application/x-ndjson:
              schema: {type: string}
            text/csv:
              schema: {type: string}
        default: {$ref: "#/components/responses/Error"}

  /fields:
    get:
      operationId: fields
      summary: Field names to suggest, taken from the newest events of each kind
      parameters:
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/site"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/q"
        - $ref: "#/components/parameters/rule"
      responses:
        "200":
          description: The names, sorted.
          content:
            application/json:
              schema:
                type: object
                required: [fields]
                properties:
                  fields: {type: array, items: {type: string}}
        default: {$ref: "#/components/responses/Error"}

  /values:
    get:
      operationId: values
      summary: Values of a field to suggest, most common first
      parameters:
        - {name: field, in: query, required: true, schema: {type: string}}
        - {name: contains, in: query, description: What the user has typed so far., schema: {type: string}}
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/site"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/q"
        - $ref: "#/components/parameters/rule"
        - $ref: "#/components/parameters/limit"
        - {name: bots, in: query, schema: {type: boolean, default: true}}
        - {name: scope, in: query, description: Defaults to all., schema: {$ref: "#/components/schemas/Scope"}}
      responses:
        "200":
          description: The values.
          content:
            application/json:
              schema:
                type: object
                required: [values]
                properties:
                  values: {type: array, items: {$ref: "#/components/schemas/Value"}}
        default: {$ref: "#/components/responses/Error"}

  /status:
    get:
      operationId: status
      summary: The ledger of this process, and what needs attention
      description: "[operations.md](operations.md#status) explains each count and each kind of problem."
      responses:
        "200":
          description: The ledger.
          content:
            application/json:
              schema:
                type: object
                required: [version, key_id, started_at, inputs, outputs, behind, dashboard_behind, problems, access_log_dropped]
                properties:
                  version: {type: string}
                  key_id: {type: string, description: The fingerprint of the key that visitors are hashed with.}
                  started_at: {type: string, format: date-time}
                  inputs: {type: array, items: {$ref: "#/components/schemas/Input"}}
                  outputs: {type: array, items: {$ref: "#/components/schemas/Output"}}
                  keys:
                    type: array
                    description: The keys of the recent events, where they can be queried.
                    items:
                      type: object
                      required: [id, events, last_seen]
                      properties:
                        id: {type: string}
                        events: {type: integer}
                        last_seen: {type: string, format: date-time}
                  behind: {type: boolean, description: True while a problem keeps events out of the destinations.}
                  dashboard_behind: {type: boolean, description: The same without the outputs that the dashboard does not read.}
                  problems:
                    type: array
                    items:
                      type: object
                      required: [kind, message, fix, cause, values]
                      properties:
                        kind: {type: string}
                        input: {type: string}
                        output: {type: string}
                        message: {type: string}
                        fix: {type: string}
                        cause:
                          type: string
                          description: Names the wording of `message` and `fix`, which are English. A kind may have several.
                          examples: [output_failing]
                        values:
                          type: object
                          description: What was filled into that wording, for a client that says it in another language.
                          additionalProperties: {type: string}
                          examples: [{name: redis, error: connection refused}]
                  access_log_dropped: {type: integer, description: Access lines that could not be written.}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer}

  parameters:
    from:
      {name: from, in: query, description: Included. Defaults to 24 hours before `to`., schema: {type: string, format: date-time}}
    to:
      {name: to, in: query, description: Not included. Defaults to now., schema: {type: string, format: date-time}}
    tz:
      name: tz
      in: query
      description: The IANA time zone of buckets and of times in the answer. Defaults to the configured zone.
      schema: {type: string}
      example: Asia/Shanghai
    site:
      {name: site, in: query, description: One site. Empty or absent means all., schema: {type: string}}
    filter:
      name: filter
      in: query
      description: |
        Repeat for more; all must hold. The first operator ends the field's name.

        | Form | Keeps events in which the field |
        |---|---|
        | `FIELD:is:VALUE` | has the value; with no value, is missing |
        | `FIELD:not:VALUE` | does not have the value, or is missing; with no value, is present |
        | `FIELD:contains:TEXT` | holds the text, in any case |
        | `FIELD:any:A\|B` | has one of the values. A backslash before a bar or a backslash makes it plain |
        | `FIELD:none:A\|B` | has none of the values, or is missing |
      schema: {type: array, maxItems: 32, items: {type: string}}
      example: ["page:is:/pricing", "ua_device:any:mobile|tablet"]
    q:
      name: q
      in: query
      description: Words that must each occur in some value of the event, in any case. Double quotes keep a phrase together.
      schema: {type: string}
    bots:
      {name: bots, in: query, description: True counts bots too., schema: {type: boolean, default: false}}
    rule:
      name: rule
      in: query
      description: A page rule such as `/item/:id` or `/docs/*`, tried before the configured ones. Repeat for more.
      schema: {type: array, maxItems: 32, items: {type: string}}
    interval:
      name: interval
      in: query
      description: Defaults to one that suits the range. At most 10,000 buckets.
      schema: {$ref: "#/components/schemas/Interval"}
    limit:
      name: limit
      in: query
      description: The most rows. Defaults to 10 in /overview and /values, and to 100 elsewhere.
      schema: {type: integer, minimum: 1, maximum: 10000}

  responses:
    Error:
      description: >-
        400 for a bad parameter, 401 without the token or a login, 404 for an unknown path, 501 if no output can be
        queried, 503 if the events cannot be read, 504 past the time limit.
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error: {type: string, description: What went wrong and what to do.}

  schemas:
    Scope:
      description: >-
        `all` is every event. The others hold only beacons that are no prefetch: of any `t`, or with a `t` of
        pageview, event or exception.
      enum: [all, beacons, pageviews, events, errors]
    Interval:
      enum: [minute, hour, day, week, month, year]
    More:
      type: boolean
      description: Whether the limit left rows out.
    Counts:
      type: object
      required: [count, visitors]
      properties:
        count: {type: integer}
        visitors: {type: integer}
    Value:
      type: object
      required: [value, count]
      properties:
        value: {type: string}
        count: {type: integer}
    Totals:
      type: object
      required: [from, to, pageviews, visitors, events, errors]
      properties:
        from: {type: string, format: date-time}
        to: {type: string, format: date-time}
        pageviews: {type: integer}
        visitors: {type: integer, description: Distinct visitors of pageviews. A visitor is new each day.}
        events: {type: integer, description: Custom events.}
        errors: {type: integer}
    Summary:
      allOf:
        - $ref: "#/components/schemas/Totals"
        - type: object
          required: [previous, live]
          properties:
            previous: {$ref: "#/components/schemas/Totals"}
            live: {type: integer, description: "Visitors with a pageview in the last five minutes, whatever the range."}
    Series:
      type: object
      required: [interval, points]
      properties:
        interval: {$ref: "#/components/schemas/Interval"}
        points:
          type: array
          description: Every bucket, empty ones too. The first and the last count only their part of the range.
          items:
            allOf:
              - $ref: "#/components/schemas/Counts"
              - type: object
                required: [time]
                properties:
                  time: {type: string, format: date-time, description: "Where the bucket begins, with the offset of `tz`."}
    Breakdown:
      type: object
      required: [by, scope, rows, more, missing]
      properties:
        by: {type: string}
        scope: {$ref: "#/components/schemas/Scope"}
        more: {$ref: "#/components/schemas/More"}
        rows:
          type: array
          items:
            allOf:
              - $ref: "#/components/schemas/Counts"
              - {type: object, required: [value], properties: {value: {type: string}}}
        missing:
          description: The events that lack the field; for `source`, the direct visits. `filter=FIELD:is:` selects them.
          allOf:
            - $ref: "#/components/schemas/Counts"
            - type: object
              properties:
                reasons:
                  type: array
                  description: Why the page is not known. Only for `page`, in a scope of beacons.
                  items:
                    type: object
                    required: [reason, count, explanation]
                    properties:
                      reason: {enum: [origin_only, no_referer]}
                      count: {type: integer}
                      explanation: {type: string, description: "The cause and the fix, in English."}
    Percentiles:
      type: object
      required: [count, p50, p75, p95, p99]
      description: Estimates within 2%, and null without samples. A sample is a number from 0 to 3,600,000.
      properties:
        count: {type: integer, description: The number of samples.}
        p50: {type: [number, "null"]}
        p75: {type: [number, "null"]}
        p95: {type: [number, "null"]}
        p99: {type: [number, "null"]}
    Metric:
      allOf:
        - $ref: "#/components/schemas/Percentiles"
        - type: object
          required: [metric, unit]
          properties:
            metric: {type: string}
            unit: {enum: [ms, ""], description: Empty for a score.}
            good: {type: number, description: A value up to this is good. Only for Web Vitals.}
            poor: {type: number, description: A value above this is poor. Only for Web Vitals.}
    Event:
      type: object
      description: Any field but `user_token`.
      required: ["@timestamp", event_id, type]
      additionalProperties: true
      properties:
        "@timestamp": {type: string, format: date-time}
        event_id: {type: string}
        type: {type: string}
    Stage:
      type: object
      required: [name, configured, dead, rate, failing, failures]
      properties:
        name: {type: string}
        address: {type: string, description: Without credentials.}
        configured: {type: boolean, description: False for one that is known only from the data folder.}
        dead: {type: integer, description: Dead letters.}
        rate: {type: number, description: Events accepted or delivered a second.}
        failing: {type: boolean}
        failures: {type: integer}
        last_error: {type: string}
        last_error_at: {type: string, format: date-time}
        heartbeat:
          type: object
          required: [at, delay_seconds]
          properties:
            at: {type: string, format: date-time}
            delay_seconds: {type: number}
    Input:
      allOf:
        - $ref: "#/components/schemas/Stage"
        - type: object
          description: accepted = routed + filtered + unmatched
          required: [accepted, routed, filtered, unmatched, refused]
          properties:
            accepted: {type: integer}
            routed: {type: integer}
            filtered: {type: integer}
            unmatched: {type: integer}
            refused: {type: [object, "null"], description: Requests by reason., additionalProperties: {type: integer}}
            lag: {type: integer, description: Events that a broker still holds.}
            untrusted_proxy:
              type: object
              required: [address, requests]
              properties:
                address: {type: string}
                requests: {type: integer}
    Output:
      allOf:
        - $ref: "#/components/schemas/Stage"
        - type: object
          description: received = delivered + pending + dead
          required: [received, delivered, pending, repeats, pending_seconds, spool_bytes, spool_limit, dead_bytes, dead_limit]
          properties:
            received: {type: integer}
            delivered: {type: integer}
            pending: {type: integer}
            repeats: {type: integer, description: Delivered events that the destination already held.}
            pending_seconds: {type: number, description: How long the oldest pending event has waited.}
            spool_bytes: {type: integer}
            spool_limit: {type: integer}
            dead_bytes: {type: integer}
            dead_limit: {type: integer}
