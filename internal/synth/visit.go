package synth

import (
	"math"
	"math/rand/v2"
	"net/netip"
	"strconv"
	"strings"
)

// population is how many people might visit. A few of them come daily, and most come once.
const population = 2_000_000

// visit is one person going through a few pages of one site.
type visit struct {
	site   *site
	agent  *agent
	source source
	// request holds the headers of the open page's beacons.
	request   Beacon
	pagesLeft int
	// queries holds the open page's beacons, of which the first sent have left.
	queries []string
	sent    int
}

func (g *Generator) beginVisit(v *visit) {
	// Everything that lasts between a person's visits follows from their number.
	number := uint64(math.Pow(population, math.Sqrt(g.random.Float64())))
	var person rand.PCG
	person.Seed(g.seed, number*0x9e3779b97f4a7c15)
	fraction := func() float64 { return float64(person.Uint64()>>11) / (1 << 53) }

	v.site, v.agent, v.source = g.sites.at(fraction()), g.agents.at(fraction()), g.sources.pick(g.random)
	v.request = Beacon{UserAgent: v.agent.header, Host: v.site.collector, ClientIP: address(person.Uint64())}
	v.request.Country = g.countries.at(fraction())
	v.pagesLeft = 1
	if v.agent.bot {
		v.source = source{}
		return
	}
	for g.chance(0.6) {
		v.pagesLeft++
	}
	if !v.site.tracked {
		v.request.Cookie = g.cookies(number, person.Uint64())
	}
}

func newCountries() (countries choice[string]) {
	countries.addZipf(1, strings.Fields("CN US DE GB JP IN FR SG CA BR AU KR NL ES SE"))
	return countries
}

func address(bits uint64) string {
	if bits%5 == 0 {
		return netip.AddrFrom16([16]byte{0x20, 0x01, 0x0d, 0xb8, byte(bits >> 8), byte(bits >> 16), 14: byte(bits >> 24), byte(bits >> 32)}).String()
	}
	networks := [...]string{"192.0.2.", "198.51.100.", "203.0.113."}
	return networks[bits>>8%3] + strconv.Itoa(int(1+bits>>16%254))
}

// cookies gives everyone a short cookie, and some people a login session or analytics cookies.
func (g *Generator) cookies(number, traits uint64) string {
	text := strconv.AppendUint(append(make([]byte, 0, 128), "uid="...), number, 36)
	if traits%4 == 0 {
		text = append(text, "; PHPSESSID="...)
		for range 2 {
			text = strconv.AppendUint(text, g.random.Uint64()|1<<63, 36)
		}
	}
	firstSeen := 1_700_000_000 + traits>>8%50_000_000
	switch traits >> 2 % 8 {
	case 0, 1:
		text = strconv.AppendUint(append(text, "; _ga=GA1.1."...), traits>>34, 10)
		text = strconv.AppendUint(append(text, '.'), firstSeen, 10)
	case 2:
		text = strconv.AppendUint(append(text, "; Hm_lvt_5f2c="...), firstSeen, 10)
		text = append(text, "; lang=zh"...)
	}
	return string(text)
}
