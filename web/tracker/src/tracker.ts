import { guard } from "./guard";
import { fire, type Listener, on, un } from "./listeners";
import { sid, timestamp } from "./session";
import { type Fields, report } from "./transport";

/** The names of send's arguments, for the hit types that take them one by one. */
const positions = new Map([
  ["pageview", ["page", "title"]],
  ["event", ["eventCategory", "eventAction", "eventLabel", "eventValue"]],
  ["timing", ["timingCategory", "timingVar", "timingValue", "timingLabel"]],
  ["exception", ["exDescription", "exFatal"]],
]);

/** Fields that every tracker's beacons start from. Only data-auto fills it. */
export const common: Fields = {};

/** A named set of fields and a place to send them. Its methods are alog's public interface. */
export class Tracker {
  fields: Fields = {};
  created?: Date;
  /** Whether commands run at once. Until then they wait in backlog. */
  ready = false;
  private backlog: [string, unknown[]][] = [];

  constructor(
    readonly name: string,
    readonly alog: unknown,
  ) {
    this.set("protocolParameter", {});
  }

  /** Runs alog("name.method", ...args). */
  command(method: string, args: unknown[]): void {
    if (/^(create|set|get|on|un)$/.test(method) || (this.ready && /^(send|fire)$/.test(method))) {
      guard(this[method as "get"] as Listener).apply(this, args);
    } else if (!this.ready) {
      this.backlog.push([method, args]);
    }
  }

  create(fields?: Fields): void {
    if (this.created) return;
    if (typeof fields === "object") this.set(fields);
    this.created = new Date();
    this.ready = true;
    this.fire("create", this);
    for (const [method, args] of this.backlog.splice(0)) this.command(method, args);
  }

  set(name: string | Fields, value?: unknown): void {
    if (typeof name !== "string") {
      for (const entry of Object.entries(name || {})) this.set(...entry);
    } else if (name === "protocolParameter") {
      this.fields[name] = Object.assign(Object.create(null), { postUrl: null, protocolParameter: null }, value);
    } else {
      this.fields[name] = value;
    }
  }

  get(name: string, callback?: Listener): unknown {
    const value = this.fields[name];
    if (typeof callback === "function") guard(callback)(value);
    return value;
  }

  send(type: string, ...args: unknown[]): void {
    const names = positions.get(type);
    if (typeof args[0] === "object") {
      this.deliver(type, args[0] as Fields);
    } else if (names) {
      const fields: Fields = {};
      names.forEach((name, i) => {
        if (args[i]) fields[name] = args[i];
      });
      this.deliver(type, fields);
    }
  }

  /** Lets "send" listeners change the beacon, renames its fields, and reports it to url or else to postUrl. */
  deliver = guard((type: string, fields: Fields, url?: string) => {
    const data: Fields = Object.assign({ ts: timestamp().toString(36), t: type, sid }, common, this.fields, fields);
    this.fire("send", data);
    const names = this.fields.protocolParameter as Record<string, string | null>;
    const renamed: Fields = {};
    for (const [name, value] of Object.entries(data)) {
      if (names[name] !== null) renamed[names[name] || name] = value;
    }
    const address = url || this.fields.postUrl;
    if (address) report(String(address), renamed);
  });

  on(name: string, listener: Listener): void {
    on(`${this.name}.${name}`, listener);
  }

  un(name: string, listener: Listener): void {
    un(`${this.name}.${name}`, listener);
  }

  fire(name: string, ...args: unknown[]): number | undefined {
    return fire.call(this, `${this.name}.${name}`, ...args);
  }
}
