package useragent

import (
	"strings"

	mssola "github.com/mssola/useragent"
)

// rule gives a name to the headers that contain a mark. The first rule that fits wins.
type rule struct{ mark, name string }

// browsers holds those that mssola takes for the browser they are built on.
// Apps come first, since they also carry the mark of the browser they embed.
var browsers = [...]rule{
	{"wxwork/", "WeCom"}, {"MicroMessenger/", "WeChat"}, {" QQ/", "QQ"}, {"DingTalk/", "DingTalk"},
	{"AlipayClient/", "Alipay"}, {"AliApp(TB/", "Taobao"}, {"__weibo__", "Weibo"}, {"baiduboxapp/", "Baidu"},
	{"aweme", "Douyin"}, {"musical_ly", "TikTok"}, {"Instagram", "Instagram"}, {"FBAV/", "Facebook"}, {"FBAN/", "Facebook"},
	{" Line/", "LINE"}, {"Snapchat/", "Snapchat"}, {"[LinkedInApp]", "LinkedIn"}, {"KAKAOTALK", "KakaoTalk"},
	{" GSA/", "Google App"}, {"Electron/", "Electron"},

	{"QQBrowser/", "QQ Browser"}, {"Quark/", "Quark"}, {"QuarkPC/", "Quark"},
	{"UCBrowser/", "UC Browser"}, {" UBrowser/", "UC Browser"}, {"UCWEB", "UC Browser"},
	{"HuaweiBrowser/", "Huawei Browser"}, {"SamsungBrowser/", "Samsung Internet"}, {"MiuiBrowser/", "Mi Browser"},
	{"VivoBrowser/", "Vivo Browser"}, {"HeyTapBrowser/", "OPPO Browser"}, {"OppoBrowser/", "OPPO Browser"},
	{"SogouMobileBrowser/", "Sogou"}, {"MetaSr", "Sogou"}, {"360SE", "360 Browser"}, {"360EE", "360 Browser"},
	{"YaBrowser/", "Yandex Browser"}, {"Whale/", "Whale"}, {"Vivaldi/", "Vivaldi"}, {"Silk/", "Silk"},
	{"DuckDuckGo/", "DuckDuckGo"}, {" Ddg/", "DuckDuckGo"}, {"coc_coc_browser/", "Coc Coc"},
	{"Edg/", "Edge"}, {"EdgA/", "Edge"}, {"EdgiOS/", "Edge"}, {"Edge/", "Edge"},
	{"Opera Mini/", "Opera Mini"}, {"OPR/", "Opera"}, {"OPT/", "Opera"}, {"OPX/", "Opera"}, {"OPiOS/", "Opera"},
	{"FxiOS/", "Firefox"}, {"CriOS/", "Chrome"}, {"ArkWeb/", "ArkWeb"},
}

func findBrowser(header, system string, parsed *mssola.UserAgent) (name, version string) {
	for _, browser := range &browsers {
		if strings.Contains(header, browser.mark) {
			return browser.name, versionAfter(header, browser.mark)
		}
	}
	name, version = parsed.Browser()
	chrome := versionAfter(header, "Chrome/")
	switch {
	case chrome != "" && system == "Android" && containsAny(header, "; wv)", "Version/"):
		return "Android WebView", chrome
	case chrome != "" && name != "Chromium":
		return "Chrome", chrome
	case (system == "iOS" || system == "macOS") && strings.Contains(header, "AppleWebKit/"):
		if strings.Contains(header, "Safari/") {
			return "Safari", versionAfter(header, "Version/")
		}
		return system + " WebView", ""
	case name == "Mozilla" || name == "":
		return "", ""
	}
	return name, version
}
