// What stands in for content that is on its way, failed or empty.
import type { ComponentChildren } from "preact";
import type { Loaded } from "../api/load";
import { useDashboard } from "../state/context";
import { t } from "../text/language";
import { Icon } from "./icon";
import { Link } from "./link";

interface LoadProps<T> {
  of: Loaded<T>;
  /** The room to keep for the content, in pixels. */
  height?: number;
  children(data: T): ComponentChildren;
}

export function Load<T>({ of: { data, error, stale, retry }, height = 240, children }: LoadProps<T>) {
  return (
    <div class="load" aria-busy={stale}>
      {error && (
        <div class="notice poor" role="alert">
          <Icon name="warning" />
          <p>
            <strong>{t.loadFailed}</strong> {error.message}
          </p>
          <button type="button" class="button" onClick={retry}>
            {t.retry}
          </button>
        </div>
      )}
      {data !== undefined && children(data)}
      {data === undefined && !error && (
        <div class="skeleton" role="status" aria-label={t.loading} style={{ height: `${height}px` }} />
      )}
    </div>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <h2>{title}</h2>
      {children}
    </div>
  );
}

/** A view with nothing to show. The children say how to send something, which is no help if a filter hides it. */
export function EmptyView({ title, children }: { title: string; children: ComponentChildren }) {
  const filtered = useDashboard().state.filters.length > 0;
  return (
    <div class="card">
      <Empty title={filtered ? t.noMatches : title}>
        {filtered ? (
          <Link class="button" to={{ filters: [] }}>
            {t.clearFilters}
          </Link>
        ) : (
          children
        )}
      </Empty>
    </div>
  );
}
