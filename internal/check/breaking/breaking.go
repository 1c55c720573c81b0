// Package breaking finds the differences between two states of a schema that
// would break a client built from the older. It imports contract and wire.
//
// What travels is matched as the wire matches it: messages by id, fields and
// values by number, errors by code. A new name is a reuse, unless the schema
// declares the old one.
package breaking

import (
	"slices"
	"strings"
	"time"

	"github.com/evenstep/evenstep/internal/check/contract"
	"github.com/evenstep/evenstep/internal/check/finding"
)

// Endings of findings, whose third argument is the old name.
const (
	orDeclare     = ", or, if only its name changed, put the comment `// evenstep:was %[3]s` above it"
	renamedInJSON = "; callers that use JSON over HTTP know only the old name"
)

// A Result is how a schema differs from an older one.
type Result struct {
	Findings finding.List
	// Added are the new fields of messages that old clients know.
	Added []*contract.Field
}

// Options are what the two schemas do not say.
type Options struct {
	// Now decides whether a deprecated message may go.
	Now time.Time
	// JSON says that any message may travel as JSON, whatever its codec.
	JSON bool
}

// Compare compares cur with old, and records in cur all that is retired.
func Compare(old, cur *contract.Contract, o Options) Result {
	c := &comparison{
		old: old, cur: cur, today: o.Now.UTC(), overHTTP: o.JSON, compared: map[[2]string]bool{}, successor: map[string]string{}, taken: map[string]bool{},
		inJSON: old.Reach(func(m *contract.Message) bool { return m.JSON || o.JSON }),
	}
	// What no id reaches could be sent by anyone, inside bytes.
	framed := old.Reach(func(m *contract.Message) bool { return m.ID != 0 })
	c.toServer = old.Reach(func(m *contract.Message) bool {
		return m.ID != 0 && m.Direction != contract.ToClient || !framed[m.Name]
	})

	c.compareIDs()
	c.compareMethods()
	c.compareNamesakes()
	// With ids, they say what travels. Without, any type might.
	if len(framed) == 0 {
		c.compareVanished()
	}
	c.compareErrors()
	return c.Result
}

type comparison struct {
	Result
	old, cur *contract.Contract
	today    time.Time
	overHTTP bool // a request's name may be its URL
	// Old types that travel as JSON, and those that clients send.
	inJSON, toServer map[string]bool
	compared         map[[2]string]bool
	successor        map[string]string // an old type's name now
	taken            map[string]bool   // new types that stand for an old one
}

func (c *comparison) breaks(at finding.Place, rule, format string, args ...any) {
	c.Findings.Add(at, finding.Breaking, rule, format, args...)
}

// firstVisit reports whether the two types have yet to be compared.
func (c *comparison) firstVisit(old, cur *contract.Type) bool {
	pair := [2]string{old.Name, cur.Name}
	if c.compared[pair] {
		return false
	}
	c.compared[pair], c.taken[cur.Name] = true, true
	if old.Name == cur.Name || c.successor[old.Name] == "" {
		c.successor[old.Name] = cur.Name
	}
	return true
}

func (c *comparison) compareNamesakes() {
	for _, old := range contract.InOrder(c.old.Messages) {
		if cur := c.cur.Messages[old.Name]; cur != nil && old.ID == 0 {
			c.compareMessages(old, cur)
		}
	}
	for _, old := range contract.InOrder(c.old.Enums) {
		if cur := c.cur.Enums[old.Name]; cur != nil {
			c.compareEnums(old, cur)
		}
	}
}

// compareUnused compares what two types keep out of use, given their numbers.
func (c *comparison) compareUnused(old, cur *contract.Type, before, now contract.Numbers, inUse func(name string) bool) {
	if freed := old.Reserved.Without(cur.Reserved).Without(now); len(freed) > 0 {
		c.breaks(cur.At, "reserved-removed", "%s no longer reserves %v, so the next change could reuse what old clients still send; restore `reserved %[2]v;`", cur.Name, freed)
	}
	for _, name := range old.ReservedNames {
		if c.inJSON[old.Name] && !slices.Contains(cur.ReservedNames, name) {
			verb := "no longer reserves"
			if inUse(name) {
				verb = "reuses"
			}
			c.breaks(cur.At, "reserved-removed", "%s %s the name %q, which old clients still send in JSON; restore `reserved %[3]q;`", cur.Name, verb, name)
		}
	}
	cur.Retired = cur.Retired.With(slices.Concat(old.Retired, old.Reserved, before)...).Without(now).Without(cur.Reserved)
}

// formerUse says why a number that old does not use is not free, or returns "".
func formerUse(old *contract.Type, number int32) string {
	switch {
	case old.Reserved.Has(number):
		return "was reserved"
	case old.Retired.Has(number):
		return "an earlier release used"
	}
	return ""
}

func (c *comparison) compareMethods() {
	for _, old := range contract.InOrder(c.old.Methods) {
		cur := c.cur.Methods[old.Name]
		switch {
		case cur == nil && old.Deprecated:
		case cur == nil:
			c.breaks(old.At, "rpc-removed", "the rpc %s was removed or renamed, but old clients call it by that name; restore it, mark it with option deprecated = true, and remove it in a later release", old.Name)
		case cur.StreamIn != old.StreamIn || cur.StreamOut != old.StreamOut:
			c.breaks(cur.At, "rpc-changed", "the rpc %s changed which sides stream, so old clients would send or expect the wrong number of messages; restore it and add a new rpc", cur.Name)
		case !c.follow(old.Request, cur.Request) || !c.follow(old.Response, cur.Response):
			c.breaks(cur.At, "rpc-changed", "the rpc %s changed from (%s) returns (%s) to (%s) returns (%s), which old clients would misread; restore it and add a new rpc",
				cur.Name, old.Request, old.Response, cur.Request, cur.Response)
		}
	}
}

// follow compares the types that one place had and has, and reports whether
// the second can stand for the first at all.
func (c *comparison) follow(oldName, curName string) bool {
	stays, existed := declares(c.cur, oldName), declares(c.old, curName)
	if oldName != curName && (stays && existed || strings.HasPrefix(oldName, "google.protobuf.") || strings.HasPrefix(curName, "google.protobuf.")) {
		return false
	}
	// A type was split or merged, not renamed, so the second must hold all of the first.
	switched := oldName != curName && (stays || existed)
	if old, cur := c.old.Messages[oldName], c.cur.Messages[curName]; old != nil && cur != nil {
		ok := related(old, cur) && (!switched || keepsFields(old, cur))
		if ok {
			c.compareMessages(old, cur)
		}
		return ok
	}
	old, cur := c.old.Enums[oldName], c.cur.Enums[curName]
	ok := old != nil && cur != nil && relatedEnums(old, cur) && (!switched || keepsValues(old, cur))
	if ok {
		c.compareEnums(old, cur)
	}
	return ok
}

func declares(c *contract.Contract, name string) bool {
	return c.Messages[name] != nil || c.Enums[name] != nil
}
