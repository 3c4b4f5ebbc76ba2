package useragent_test

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"github.com/alogd/alogd/beacon/useragent"
)

const (
	blink   = ") AppleWebKit/537.36 (KHTML, like Gecko) "
	webKit  = ") AppleWebKit/605.1.15 (KHTML, like Gecko) "
	windows = "Mozilla/5.0 (Windows NT 10.0; Win64; x64" + blink + "Chrome/120.0.0.0 Safari/537.36"
	iPhone  = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_4 like Mac OS X" + webKit
	android = "Mozilla/5.0 (Linux; Android 13; "
	chrome  = "Chrome/120.0.0.0 Mobile Safari/537.36"
	inApp   = android + "V2309A Build/TP1A.220624.014; wv" + blink + "Version/4.0 " + chrome
)

// examples holds headers and their browser|version|system|version|device.
var examples = [][2]string{
	{windows, "Chrome|120.0.0.0|Windows|10|desktop"},
	{windows + " Edg/121.0.1", "Edge|121.0.1|Windows|10|desktop"},
	{windows + " OPR/106.0.0.0 (Edition std-1)", "Opera|106.0.0.0|Windows|10|desktop"},
	{"Mozilla/5.0 (X11; Ubuntu; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0", "Firefox|128.0|Linux||desktop"},
	{"Mozilla/5.0 (X11; CrOS x86_64 14541.0.0" + blink + "Chrome/120.0.0.0 Safari/537.36", "Chrome|120.0.0.0|ChromeOS||desktop"},
	{"Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7" + webKit + "Version/17.4 Safari/605.1.15", "Safari|17.4|macOS|10.15.7|desktop"},
	{"Mozilla/5.0 (Windows NT 6.1; Trident/7.0; Tablet PC 2.0; rv:11.0) like Gecko", "Internet Explorer|11.0|Windows|7|desktop"},
	{"Mozilla/4.0 (compatible; MSIE 8.0; Windows NT 5.1; Trident/4.0; .NET CLR 2.0.50727)", "Internet Explorer|8.0|Windows|XP|desktop"},

	{iPhone + "Version/17.4 Mobile/15E148 Safari/604.1", "Safari|17.4|iOS|17.4|mobile"},
	{iPhone + "Version/17.0 EdgiOS/122.0 Mobile/15E148 Safari/604.1", "Edge|122.0|iOS|17.4|mobile"},
	{iPhone + "Mobile/15E148", "iOS WebView||iOS|17.4|mobile"},
	{"Mozilla/5.0 (iPad; CPU OS 16_6 like Mac OS X" + webKit + "CriOS/120.0 Mobile/15E148 Safari/604.1", "Chrome|120.0|iOS|16.6|tablet"},
	{android + "K" + blink + chrome + " EdgA/120.0.1", "Edge|120.0.1|Android|13|mobile"},
	{android + "SM-X700" + blink + "Chrome/120.0.0.0 Safari/537.36", "Chrome|120.0.0.0|Android|13|tablet"},
	{"Mozilla/5.0 (Android 14; Mobile; rv:128.0) Gecko/128.0 Firefox/128.0", "Firefox|128.0|Android|14|mobile"},
	{android + "CUBOT Z9" + blink + chrome, "Chrome|120.0.0.0|Android|13|mobile"},
	{android + "CUBOT_X30 Build/QP1A.190711.020" + blink + chrome, "Chrome|120.0.0.0|Android|13|mobile"},
	{android + "SAMSUNG SM-S918B" + blink + "SamsungBrowser/23.0 " + chrome, "Samsung Internet|23.0|Android|13|mobile"},
	{inApp, "Android WebView|120.0.0.0|Android|13|mobile"},
	{inApp + " Instagram 320.0.1 Android (33/13; 480dpi; 1080x2310; CUBOT; P80; mt6771; en_GB)", "Instagram|320.0.1|Android|13|mobile"},
	{inApp + " [FB_IAB/FB4A;FBAV/450.0.0.1;]", "Facebook|450.0.0.1|Android|13|mobile"},

	{inApp + " MQQBrowser/6.2 TBS/046295 MicroMessenger/8.0.47.2560(0x28002F30) NetType/WIFI", "WeChat|8.0.47.2560|Android|13|mobile"},
	{iPhone + "Mobile/15E148 MicroMessenger/8.0.48(0x1800302c) NetType/4G Language/zh_CN", "WeChat|8.0.48|iOS|17.4|mobile"},
	{windows + " NetType/WIFI MicroMessenger/7.0.20.1781(0x6700143B) WindowsWechat(0x63090a13)", "WeChat|7.0.20.1781|Windows|10|desktop"},
	{inApp + " MQQBrowser/6.2 V1_AND_SQ_9.0.8_5540_YYB_D QQ/9.0.8.14755 NetType/WIFI", "QQ|9.0.8.14755|Android|13|mobile"},
	{inApp + " AliApp(TB/10.32.0) TTID/600000@taobao_android_10.32.0 WindVane/8.5.0", "Taobao|10.32.0|Android|13|mobile"},
	{"Mozilla/5.0 (Linux; U; Android 12; zh-cn; PGJM10 Build/SP1A" + blink + "Version/4.0 Chrome/109.0 MQQBrowser/14.6 Mobile Safari/537.36",
		"QQ Browser|14.6|Android|12|mobile"},
	{"Mozilla/5.0 (Linux; U; Android 12; zh-CN; M2012K11AC Build/SKQ1" + blink + "Version/4.0 Chrome/100.0 UCBrowser/16.3.2 Mobile Safari/537.36",
		"UC Browser|16.3.2|Android|12|mobile"},
	{android + "HarmonyOS; NOH-AN00; HMSCore 6.13.0.302" + blink + "Chrome/114.0 HuaweiBrowser/14.0.5 Mobile Safari/537.36",
		"Huawei Browser|14.0.5|HarmonyOS||mobile"},
	{"Mozilla/5.0 (Phone; OpenHarmony 5.0" + blink + "Chrome/114.0.0.0 Safari/537.36 ArkWeb/4.1.6.1 Mobile HuaweiBrowser/5.0.4",
		"Huawei Browser|5.0.4|HarmonyOS|5.0|mobile"},

	{"Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)", "Googlebot|2.1|||bot"},
	{iPhone + "Version/9.0 Mobile/13B143 Safari/601.1 (compatible; Baiduspider-render/2.0; +http://www.baidu.com/search/spider.html)",
		"Baiduspider-render|2.0|||bot"},
	{android + "K" + blink + "Mobile Safari/537.36 (compatible; Bytespider; spider-feedback@example.com)", "Bytespider||||bot"},
	{"Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; GPTBot/1.2; +https://openai.com/gptbot)", "GPTBot|1.2|||bot"},
	{"Mozilla/5.0 (X11; Linux x86_64" + blink + "HeadlessChrome/120.0.0.0 Safari/537.36", "HeadlessChrome|120.0.0.0|||bot"},
	{"Mozilla/5.0 (compatible; Newcomer/0.1)", "Newcomer|0.1|||bot"},
	{"Newcomer/0.1", "Newcomer|0.1|||bot"},
	{windows + " (+https://example.com/about)", "Chrome|120.0.0.0|||bot"},
	{"python-requests/2.31.0 (ops@example.com)", "python-requests|2.31.0|||bot"},

	{"curl/8.5.0", "curl|8.5.0|||desktop"},
	{"node-fetch", "node-fetch||||desktop"},
	{"Go-http-client/1.1", "Go-http-client|1.1|||desktop"},
	{"Mozilla/5.0 (Windows NT; Windows NT 10.0; en-US) WindowsPowerShell/5.1.19041", "||Windows|NT|desktop"},
	{"Mozilla/5.0", "||||desktop"},
	{"", "||||"},
	{"-", "||||"},
}

func describe(a useragent.Agent) string {
	return strings.Join([]string{a.Browser, a.Version, a.OS, a.OSVersion, a.Device}, "|")
}

func TestParse(t *testing.T) {
	parser := useragent.NewParser()
	for range 2 {
		for _, example := range examples {
			header := []byte(example[0])
			agent := parser.Parse(header)
			clear(header)
			assert.Equal(t, example[1], describe(agent), example[0])
		}
	}
}

func TestKnownHeaderCostsNoAllocation(t *testing.T) {
	parser, header := useragent.NewParser(), []byte(windows)
	assert.Zero(t, testing.AllocsPerRun(100, func() { parser.Parse(header) }))
}

func TestFloodLeavesTheCacheSmallAndRight(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before, parser, padding := heap(), useragent.NewParser(), strings.Repeat("9", 1000)
	var group sync.WaitGroup
	for worker := range 4 {
		group.Go(func() {
			for i := range 12_000 {
				name := fmt.Sprintf("Flood%d-%dbot", worker, i)
				assert.Equal(t, name, parser.Parse([]byte(name+"/"+padding)).Browser)
			}
		})
	}
	group.Wait()
	assert.Less(t, heap()-before, int64(4<<20))
	assert.Equal(t, examples[0][1], describe(parser.Parse([]byte(windows))))
}

func FuzzParse(f *testing.F) {
	for _, example := range examples {
		f.Add([]byte(example[0]))
	}
	parser := useragent.NewParser()
	f.Fuzz(func(t *testing.T, header []byte) {
		text := describe(parser.Parse(header))
		assert.True(t, utf8.ValidString(text))
		assert.Less(t, len(text), 150)
	})
}

func BenchmarkParse(b *testing.B) {
	parser := useragent.NewParser()
	b.Run("known", func(b *testing.B) {
		for header := []byte(windows); b.Loop(); {
			parser.Parse(header)
		}
	})
	for name, rest := range map[string]string{"new": "", "huge": strings.Repeat(" (a; b) c/1", 6000)} {
		b.Run(name, func(b *testing.B) {
			header := []byte(windows + " 0000000000" + rest)
			for i := 0; b.Loop(); i++ {
				_ = fmt.Append(header[:len(windows)+1], i)
				parser.Parse(header)
			}
		})
	}
}
