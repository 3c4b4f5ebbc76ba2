package forward_test

import (
	"net"
	"strconv"
	"testing"
	"time"

	"github.com/fluent/fluent-logger-golang/fluent"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/inbound"
	"github.com/alogd/alogd/internal/inbound/inboundtest"
	"github.com/alogd/alogd/internal/testserver"
	"github.com/alogd/alogd/internal/tlsconf"
	"github.com/alogd/alogd/source/forward"
)

func listen(t testing.TB, change func(*forward.Options)) (*forward.Source, *inboundtest.Witness) {
	witness, options := new(inboundtest.Witness), forward.DefaultOptions()
	options.Refused = witness.Refused
	if change != nil {
		change(&options)
	}
	input, err := forward.New(inboundtest.Address("forward", testserver.FreeAddr(t)), options, witness.Logger())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, input.Close()) })
	return input, witness
}

func dial(t testing.TB, input *forward.Source, config fluent.Config) *fluent.Fluent {
	config.FluentHost, config.FluentPort, config.MaxRetry = "127.0.0.1", input.Addr().(*net.TCPAddr).Port, 1
	logger, err := fluent.New(config)
	require.NoError(t, err)
	t.Cleanup(func() { logger.Close() })
	return logger
}

func TestLoggerIsAcknowledgedOnlyByCommit(t *testing.T) {
	input, _ := listen(t, nil)
	logger := dial(t, input, fluent.Config{RequestAck: true, SubSecondPrecision: true})
	posted := make(chan error, 1)
	go func() {
		posted <- logger.PostWithTime("app.access", time.UnixMilli(1740823200123), map[string]any{
			"message": "首页", "status": 200, "user": map[string]any{"roles": []string{"a"}}})
	}()

	batch := inboundtest.Next(t, input)
	require.Len(t, batch.Events, 1)
	assert.Equal(t, "app.access", batch.Events[0].Tag)
	assert.JSONEq(t, `{"@timestamp":"2025-03-01T10:00:00.123Z","event_id":"`+batch.Events[0].ID().String()+`","type":"log",
		"message":"首页","status":200,"user":{"roles":["a"]}}`, string(batch.Events[0].JSON))
	assert.Never(t, func() bool { return len(posted) > 0 }, 100*time.Millisecond, 5*time.Millisecond)
	require.NoError(t, batch.Commit(t.Context()))
	assert.NoError(t, <-posted)
}

func TestLoggerWithoutAcksLosesNothingByLeaving(t *testing.T) {
	certs := testserver.Certificates(t)
	for network, secure := range map[string]*tlsconf.Options{"tcp": nil, "tls": {Cert: certs.ServerCertFile, Key: certs.ServerKeyFile}} {
		input, witness := listen(t, func(o *forward.Options) { o.TLS = secure })
		received := inboundtest.Collect(t, input)
		logger := dial(t, input, fluent.Config{FluentNetwork: network, TlsInsecureSkipVerify: true})
		var sent []string
		for n := range 3000 {
			sent = append(sent, strconv.Itoa(n))
			require.NoError(t, logger.Post("app", map[string]int{"n": n}))
		}
		require.NoError(t, logger.Close())
		require.Eventually(t, func() bool { return len(received()) >= len(sent) }, inboundtest.Patience, time.Millisecond)
		assert.Equal(t, sent, inboundtest.Texts(received(), "n"))
		reasons, _ := witness.Seen()
		assert.Empty(t, reasons)
	}
}

func TestLoggerWithoutTheSharedKeyIsRefused(t *testing.T) {
	input, witness := listen(t, func(o *forward.Options) { o.SharedKey = "key" })
	require.NoError(t, dial(t, input, fluent.Config{}).Post("app", map[string]int{"n": 1}))
	witness.RequireRefusal(t, inbound.ReasonAuth, "shared_key")
}

func TestHeartbeats(t *testing.T) {
	input, _ := listen(t, func(o *forward.Options) { o.UDPHeartbeat = true })
	inboundtest.Send(t, input.Addr(), []byte("\xc0\xc0\x93\xa3app\x01\x80"))
	assert.Len(t, inboundtest.Next(t, input).Events, 1)

	conn, err := net.Dial("udp", input.Addr().String())
	require.NoError(t, err)
	defer conn.Close()
	require.NoError(t, conn.SetDeadline(time.Now().Add(inboundtest.Patience)))
	_, err = conn.Write([]byte{0})
	require.NoError(t, err)
	size, err := conn.Read(make([]byte, 8))
	require.NoError(t, err)
	assert.Equal(t, 1, size)
}

func TestClaimedSizeIsRefusedBeforeItArrives(t *testing.T) {
	input, witness := listen(t, nil)
	inboundtest.Send(t, input.Addr(), []byte("\x92\xa3app\xc6\x7f\xff\xff\xff"))
	witness.RequireRefusal(t, inbound.ReasonTooLarge, "over max_window_size (64 MiB)")
}
