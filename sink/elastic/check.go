package elastic

import (
	"context"
	"errors"
	"fmt"
	"net/http"
)

// Check implements sink.Checker. It changes nothing in the cluster.
func (s *Sink) Check(ctx context.Context) error {
	version, err := s.client.Version(ctx)
	switch {
	case err != nil:
		return err
	case version.Major == 0:
		return errors.New("the server lists no nodes: check that the URL names Elasticsearch or OpenSearch")
	case !version.OpenSearch() && !version.AtLeast(7, 0):
		return fmt.Errorf("the cluster is Elasticsearch %d.%d: alogd needs 7 or later", version.Major, version.Minor)
	case !version.OpenSearch() && !version.AtLeast(7, 8) && s.templates.options.ManageTemplate:
		return errors.New("alogd's template needs Elasticsearch 7.8: upgrade, or set manage_template to false")
	}
	sample := sampleEvent()
	index := string(s.index.Append(nil, sample))
	if _, err := s.mappings.read(ctx, index); err != nil {
		return err
	}
	if !s.templates.options.ManageTemplate {
		return nil
	}
	// The cluster judges the privileges, the settings and any clash of priorities, and stores nothing.
	wildcard := s.wildcard(index, sample)
	template := s.templates.build(wildcard, version)
	if err := s.client.Do(ctx, http.MethodPost, "/_index_template/_simulate/"+templatePath(wildcard), template, nil); err != nil {
		return fmt.Errorf("try the index template: %w", err)
	}
	return s.client.CheckPlacement(ctx, template.Template.Settings)
}
