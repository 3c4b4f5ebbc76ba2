package file

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/merge"
)

func threads(o *Options) {
	o.Transactions = &merge.Transactions{Patterns: []string{`^(?<thread>T\d+) begin -> ^${thread} -> .. -> ^${thread} end`}}
}

func stackTraces(o *Options) { o.Multiline = &merge.Multiline{Pattern: `^\S`} }

// The sample logs and settings of the next two tests are those of jfilebeat's README.

func TestJfilebeatExampleOfMultiline(t *testing.T) {
	s := newShipper(t, func(o *Options) {
		o.Multiline = &merge.Multiline{Pattern: "与主机通信耗时", Negate: new(true), Match: "before", Timeout: 1800 * time.Second, MaxLines: 1500}
	})
	lines := s.writeLines("app.log",
		"[2018-04-07 09:25:09] INFO   - 交易[0426]--<上送报文>------------组包开始-----",
		"[2018-04-07 09:30:39] INFO   - [_ZKH],值=[622369**********]",
		"[2018-04-07 09:25:09] INFO   - [_errmsg],值=[交易成功]",
		"[2018-04-07 09:25:09] INFO   - [_hostcode],值=[0000]",
		"[2018-04-07 09:25:09] INFO   - --<下传报文>------------解包结束-----",
		"[2018-04-07 09:25:09] INFO   - 与主机通信耗时:[210]ms",
		"[2018-04-07 09:25609] INFO   - 交易[0617]--<上送报文>------------组包开始-----")
	assert.Equal(t, []string{strings.Join(lines[:6], "\n")}, s.poll())
	assert.Empty(t, s.after(1790*time.Second))
	assert.Equal(t, lines[6:], messages(s.after(10*time.Second)))
}

func TestJfilebeatExampleOfTransactions(t *testing.T) {
	records := []string{
		"0502:155243:481|T1234|L5|routeIn.cpp:289|转发交易请求[WFM:Ncs2pl:ncs2AcctValid]  \n上传数据:\nT1234/名字空间::\n" +
			"T1234/  域名|类型|长度|数据值\nT1234/DEFAULT::\nT1234/  A162|S|4|0.00",
		"0502:155243:483|T1234|L8|COrbCli.cpp:814|Send to server: ",
		"0502:155244:245|T1234|L8|COrbCli.cpp:861|Server response:\nT1234/名字空间::\nT1234/  域名|类型|长度|数据值\n" +
			"T6048/  C601|S|8|验证成功\nT1234/DEFAULT::\nT1234/  C180|S|18|201805020068913050\nT1234/  C601|S|8|验证成功\n" +
			"T1234/  I010|S|1|1\nT1234/  S100|S|0|\nT1234/  WFMCode|I|1|0\nT1234/  WFMMsg|S|7|Success\n" +
			"T1234/  _errmsg|S|8|交易成功\nT1234/  _hostcode|S|4|9***",
	}
	multiline := func(o *Options) {
		o.Multiline = &merge.Multiline{Pattern: `^\d{4}:`, Negate: new(true), Match: "after", Timeout: 1800 * time.Second, MaxLines: 5000}
	}
	s := newShipper(t, multiline, once)
	s.writeLines("app.log", records...)
	assert.Equal(t, records, s.poll())

	s = newShipper(t, multiline, func(o *Options) {
		o.Transactions = &merge.Transactions{Timeout: time.Minute, MaxLines: 1000, Patterns: []string{
			`^\d+:\d+:\d+\|(?<thread>T\d+).*转发交易请求 -> ${thread} -> .. -> ${thread}.*Server\s+response`,
		}}
	})
	other := "0502:155243:482|T12345|L8|COrbCli.cpp:861|Server response:"
	s.writeLines("app.log", slices.Insert(slices.Clone(records), 1, other)...)
	assert.Equal(t, []string{other}, s.poll())
	// The last record is still in multiline when the transaction's time is up, and completes it.
	events := s.after(time.Minute)
	require.Equal(t, []string{strings.Join(records, "\n")}, messages(events))
	assert.Nil(t, events[0].Get("tags"))
}

func TestAMultilineRecordLeavesOnceAtItsTimeOut(t *testing.T) {
	for _, interrupt := range []func(*shipper){func(*shipper) {}, (*shipper).stop, (*shipper).kill} {
		s := newShipper(t, stackTraces)
		s.frozen = time.Now()
		s.write("app.log", "error\n at a\n")
		require.Empty(t, s.poll())
		interrupt(s)
		s.write("app.log", "\n at b\n")
		require.Empty(t, s.poll())
		require.Empty(t, s.after(9*time.Second))
		assert.Equal(t, []string{"error\n at a\n\n at b"}, s.poll())
		interrupt(s)
		assert.Empty(t, s.settle())
	}
}

func TestTransactionsAcrossARestart(t *testing.T) {
	for _, end := range []func(*shipper){(*shipper).stop, (*shipper).kill} {
		s := newShipper(t, threads)
		s.writeLines("app.log", "T1 begin", "T12 begin", "T1 x", "T12 end")
		require.Equal(t, []string{"T12 begin\nT12 end"}, s.poll())
		end(s)
		s.writeLines("app.log", "T1 end", "T3 begin")
		require.Equal(t, []string{"T1 begin\nT1 x\nT1 end"}, s.poll())
		late := s.after(20 * time.Second)
		require.Equal(t, []string{"T3 begin"}, messages(late))
		assert.JSONEq(t, `["transaction_timeout"]`, string(late[0].Get("tags")))
	}
}

func TestAnOutageTimesNothingOutThatIsCompleteOnDisk(t *testing.T) {
	s := newShipper(t, threads, stackTraces)
	s.writeLines("app.log", "T1 begin", "T1 error", " at a")
	require.Empty(t, s.poll())
	s.writeLines("app.log", " at b")
	s.rename("app.log", "app.log.2")
	s.writeLines("app.log.1", " at c", "T1 x")
	s.writeLines("app.log", "T1 end", "next")
	assert.Equal(t, []string{"T1 begin\nT1 error\n at a\n at b\n at c\nT1 x\nT1 end"}, messages(s.after(time.Hour)))
}

func TestAClockThatWasFarAheadHoldsNothingBack(t *testing.T) {
	s := newShipper(t, threads, stackTraces)
	s.ahead = 1000 * time.Hour
	s.writeLines("app.log", "T1 begin", "error")
	require.Empty(t, s.poll())
	s.kill()
	s.ahead = 0
	require.Empty(t, s.poll())
	require.Equal(t, []string{"error", "T1 begin"}, s.settle())

	s.writeLines("app.log", "later", "held")
	events := s.after(time.Second)
	require.Len(t, events, 1)
	assert.WithinDuration(t, s.now(), events[0].Time(), time.Hour)
}

func TestFiltersComeBeforeMerging(t *testing.T) {
	s := newShipper(t, stackTraces, once, func(o *Options) {
		o.IncludeLines, o.ExcludeLines = []string{"^ERROR", `^\s`}, []string{`at (?!com\.shop)`}
	})
	s.writeLines("app.log", "ERROR x", " at java.lang", "INFO y", " at com.shop")
	assert.Equal(t, []string{"ERROR x\n at com.shop"}, s.poll())
	assert.Equal(t, 2, s.filtered)
}
