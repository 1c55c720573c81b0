package lint

import (
	"regexp"
	"strings"

	"github.com/evenstep/evenstep/internal/check/finding"
	"github.com/evenstep/evenstep/internal/gen"
	"github.com/evenstep/evenstep/wire"
)

var firstWord = regexp.MustCompile(`^[A-Z]*[a-z0-9]*`)

// flatName is the same for Shop.BuyReq and ShopBuyReq.
func flatName(m *gen.Message) string { return strings.ReplaceAll(m.Name, ".", "") }

// checkNames wants module, action and direction, as in ShopBuyReq. A module's
// word is the one that most of its requests begin with.
func (l *linter) checkNames() {
	words, votes := map[uint8]string{}, map[uint8]map[string]int{}
	for _, m := range l.schema.Messages {
		module, word := m.ID.Module(), firstWord.FindString(flatName(m))
		if m.ID.Kind() != wire.Request || flatName(m) == word+"Req" {
			continue
		}
		if votes[module] == nil {
			votes[module] = map[string]int{}
		}
		if votes[module][word]++; votes[module][word] > votes[module][words[module]] {
			words[module] = word
		}
	}
	for _, m := range l.schema.Messages {
		name, kind, word := flatName(m), m.ID.Kind(), words[m.ID.Module()]
		stem, isReq := strings.CutSuffix(name, "Req")
		switch {
		case kind == wire.Response: // follows its request
		case kind == wire.Request && (!isReq || stem == firstWord.FindString(stem)):
			l.report(m.Desc, finding.Warning, "name", "%s is a request; name it by module, action and direction, as in ShopBuyReq", m.Name)
		case kind != wire.Request && (isReq || strings.HasSuffix(name, "Rsp")):
			l.report(m.Desc, finding.Warning, "name", "%s is named like a request or a response, but its id %v makes it neither; drop the ending, or correct the id", m.Name, m.ID)
		case !strings.HasPrefix(name, word):
			l.report(m.Desc, finding.Warning, "name", "%s is in module %d, whose names begin with %s; begin it so too, or move it to another module", m.Name, m.ID.Module(), word)
		}
		if kind == wire.Request && isReq && flatName(m.Response) != stem+"Rsp" {
			l.report(m.Response.Desc, finding.Warning, "name", "%s is the response to %s; name it %sRsp", m.Response.Name, m.Name, stem)
		}
	}
}
