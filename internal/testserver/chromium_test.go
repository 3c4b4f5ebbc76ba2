package testserver_test

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/testserver"
)

func TestChromiumRunsScripts(t *testing.T) {
	agent, err := chromedp.Run(testserver.Chromium(t), chromedp.Evaluate[string]("navigator.userAgent"))
	require.NoError(t, err)
	assert.Contains(t, agent, "Chrome/")
}
