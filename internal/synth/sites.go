package synth

import (
	"fmt"
	"net/url"
	"strings"
)

type site struct {
	origin string
	// collector is the host that receives the site's beacons.
	collector string
	// tracked is set where alogd's tracker runs, and not the original library.
	tracked bool
	pages   choice[*page]
	actions choice[action]
	faults  choice[fault]
}

type page struct {
	address, title string
	// heaviness multiplies the page's timings.
	heaviness float64
}

// action is a custom event.
type action struct{ category, name, label string }

// fault is a script error that keeps happening.
type fault struct {
	description, file, function string
	line                        int
}

func newSites() (sites choice[*site]) {
	sites.add(70, newShop())
	sites.add(30, newBlog())
	return sites
}

func (s *site) page(path, title string, heaviness float64) *page {
	return &page{s.origin + path, title, heaviness}
}

func newShop() *site {
	s := &site{origin: "https://example.com", collector: "example.com"}
	s.pages.addZipf(60, []*page{
		s.page("/", "Home", 1), s.page("/search", "Search", 1.6), s.page("/cart", "Cart", 0.9), s.page("/zh/", "首页", 1.2),
		s.page("/sale", "Sale", 2.2), s.page("/checkout", "Checkout", 1.4), s.page("/login", "Sign in", 0.6),
		s.page("/zh/cart", "购物车", 1.1), s.page("/orders", "Orders", 1.3), s.page("/help", "Help", 0.5),
	})
	goods := strings.Fields("Kettle Lamp 绿茶 Backpack Mug 雨伞 Notebook Chair 茶壶 Scarf Clock")
	items := make([]*page, 2000)
	for i := range items {
		items[i] = s.page(fmt.Sprint("/item/", 100+(23+i*617)%len(items)), goods[i%len(goods)], 1.2+float64(i%5)/10)
	}
	s.pages.addZipf(40, items)
	s.actions.addZipf(1, []action{
		{"cart", "add", ""}, {"nav", "click", "menu"}, {"search", "submit", "tea"}, {"search", "submit", "雨伞"},
		{"cart", "remove", ""}, {"order", "pay", "card"}, {"order", "pay", "alipay"},
	})
	s.faults.addZipf(1, []fault{
		{description: "TypeError: cart is undefined"}, {description: "Script error."}, {description: "支付超时"},
	})
	return s
}

func newBlog() *site {
	s := &site{origin: "https://example.org", collector: "t.example.net", tracked: true}
	s.pages.addZipf(45, []*page{
		s.page("/", "Blog", 0.7), s.page("/docs", "Docs", 0.6), s.page("/pricing", "Pricing", 0.8),
		s.page("/zh/docs", "文档", 0.9), s.page("/about", "About", 0.5),
	})
	topics := strings.Fields("Caching Fonts 性能 Images Testing 日志 Queues")
	posts := make([]*page, 150)
	for i := range posts {
		posts[i] = s.page(fmt.Sprint("/post/", len(posts)-i), topics[i%len(topics)], 0.8+float64(i%4)/4)
	}
	s.pages.addZipf(55, posts)
	s.actions.addZipf(1, []action{
		{"video", "play", "intro"}, {"file", "download", "guide.pdf"}, {"signup", "submit", ""}, {"share", "click", "微信"},
	})
	s.faults.addZipf(1, []fault{
		{"TypeError: Cannot read properties of null (reading 'style')", s.origin + "/app.js", "openMenu", 214},
		{"TypeError: Failed to fetch", s.origin + "/comments.js", "loadComments", 37},
		{"ReferenceError: player is not defined", s.origin + "/video.js", "play", 9},
		{"RangeError: Invalid time value", s.origin + "/app.js", "formatDate", 88},
	})
	return s
}

// source is where a visit came from.
type source struct {
	referrer string
	// campaign holds encoded UTM parameters.
	campaign string
}

func newSources() (sources choice[source]) {
	sources.add(40, source{})
	sources.addZipf(48, []source{
		{referrer: "https://www.google.com/"}, {referrer: "https://www.baidu.com/"}, {referrer: "https://www.bing.com/"},
		{referrer: "https://github.com/"}, {referrer: "https://news.example.net/"}, {referrer: "https://duckduckgo.com/"},
		{referrer: "https://www.zhihu.com/"}, {referrer: "https://t.co/"}, {referrer: "https://forum.example.net/t/42"},
	})
	campaign := func(from, medium, name string) string {
		return "utm_source=" + from + "&utm_medium=" + medium + "&utm_campaign=" + url.QueryEscape(name)
	}
	sources.addZipf(12, []source{
		{"", campaign("newsletter", "email", "weekly")},
		{"https://www.google.com/", campaign("google", "cpc", "launch") + "&utm_term=tea"},
		{"", campaign("wechat", "social", "双11")},
		{"https://t.co/", campaign("twitter", "social", "launch") + "&utm_content=video"},
	})
	return sources
}
