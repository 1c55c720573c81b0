package breaking

import (
	"cmp"
	"maps"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/evenstep/evenstep/internal/check/contract"
	"github.com/evenstep/evenstep/internal/check/finding"
	"github.com/evenstep/evenstep/wire"
)

// minWindow is the least time that a store's review and a roll-out take.
const minWindow = 28 * 24 * time.Hour

func (c *comparison) compareIDs() {
	if c.cur.Version < c.old.Version {
		c.breaks(c.cur.VersionAt, "version-lowered", "the schema's version went down from %d to %d, so new clients would pass for older ones; make it at least %[1]d", c.old.Version, c.cur.Version)
	}
	maps.Copy(c.cur.RetiredIDs, c.old.RetiredIDs)
	before, now := c.old.ByID(), c.cur.ByID()
	for _, old := range contract.InOrder(before) {
		cur, namesake := now[old.ID], c.cur.Messages[old.Name]
		if cur == nil {
			c.cur.RetiredIDs[old.ID] = old.Name
		}
		if cur != nil && c.isSame(old, cur) {
			c.compareOptions(old, cur)
			c.compareMessages(old, cur)
			continue
		}
		if cur != nil {
			c.breaks(cur.OptionAt("id"), "id-reused", "%s reuses the id %v of %s, so old clients would take one for the other; give it an id that was never used"+orDeclare, cur.Name, cur.ID, old.ShortName())
		}
		switch {
		case c.expired(old) || old.ID.Kind() == wire.Response && c.expired(before[old.ID.WithKind(wire.Request)]):
		case namesake != nil && namesake.ID != 0:
			c.breaks(namesake.OptionAt("id"), "id-changed", "%s changed its id from %v to %v, but old clients still use %[2]v; restore the id", old.Name, old.ID, namesake.ID)
		case cur == nil:
			c.removedMessage(old, namesake)
		}
	}
	for id, cur := range now {
		delete(c.cur.RetiredIDs, id)
		if former, retired := c.old.RetiredIDs[id]; retired {
			c.breaks(cur.OptionAt("id"), "id-reused", "%s reuses the id %v of the retired %s, which clients and recordings may still hold; give it an id that was never used", cur.Name, id, former)
		}
		// A response is only ever sent to a client that knows its request.
		if before[id] == nil && c.cur.Version != 0 && cur.Since <= c.old.Version && id.Kind() != wire.Response {
			c.breaks(cur.OptionAt("since"), "since-missing", "%s is new, but clients of version %d would count as knowing it; give it option (evenstep.since) = %d, and the schema that version",
				cur.Name, c.old.Version, max(c.cur.Version, c.old.Version+1))
		}
	}
}

// isSame tells a rename from a reuse, for two messages with one id.
func (c *comparison) isSame(old, cur *contract.Message) bool {
	if old.Name == cur.Name {
		return true
	}
	if other := c.old.Messages[cur.Name]; other != nil && other.ID != 0 {
		return false
	}
	return old.ShortName() == cur.ShortName() || cur.Was.Has(old.ShortName())
}

// extends reports whether name is stem with something added, such as "old".
func extends(name, stem string) bool { return name != stem && strings.Contains(name, stem) }

func (c *comparison) expired(m *contract.Message) bool {
	return m != nil && m.Until != "" && m.Until < c.today.Format(time.DateOnly)
}

func (c *comparison) removedMessage(old, namesake *contract.Message) {
	at, what := old.At, "was removed"
	if namesake != nil {
		at, what = namesake.At, "lost its id"
	}
	remedy := "restore it with option (evenstep.until), and remove it after that day"
	if old.Until != "" {
		remedy = "restore it until " + old.Until + " has passed"
	}
	c.breaks(at, "message-removed", "%s (%v) %s, but old clients still send or expect it; %s", old.Name, old.ID, what, remedy)
}

func (c *comparison) compareOptions(old, cur *contract.Message) {
	switch {
	case old.ShortName() == cur.ShortName():
	case c.overHTTP && cur.ID.Kind() == wire.Request:
		c.breaks(cur.At, "json-name", "%s was renamed to %s, but callers over HTTP post to /rpc/%[1]s; restore the name", old.ShortName(), cur.ShortName())
	default:
		c.Findings.Add(cur.At, finding.Note, "renamed", "%s (%v) was %s"+renamedInJSON, cur.Name, cur.ID, old.Name)
	}
	changed := func(option string, was, now any, harm string) {
		c.breaks(cur.OptionAt(option), option+"-changed", "%s changed its %s option from %v to %v, so %s; restore it, and add a message with a new id", cur.Name, option, was, now, harm)
	}
	if old.Class != cur.Class {
		changed("class", cmp.Or(old.Class, "CONTROL"), cmp.Or(cur.Class, "CONTROL"), "old clients would send and expect it with another promise of delivery")
	} else if keyOf(old) != keyOf(cur) {
		changed("key", spellKey(old), spellKey(cur), "the two sides would disagree on which messages replace each other")
	}
	if old.JSON != cur.JSON {
		codecs := map[bool]string{false: "PROTOBUF", true: "JSON"}
		changed("codec", codecs[old.JSON], codecs[cur.JSON], "neither side could decode the other")
	}
	if old.Sealed != cur.Sealed {
		changed("sealed", old.Sealed, cur.Sealed, "one side would refuse the other's unsealed copy")
	}
	if old.Direction != cur.Direction && cur.Direction != "" {
		c.narrowed(old, cur)
	}
	if old.Idempotent && !cur.Idempotent {
		changed("idempotent", true, false, "old clients would still retry it, and it could run twice")
	}
	if old.Since != cur.Since {
		c.breaks(cur.OptionAt("since"), "since-changed", "%s changed its since option from %d to %d, so the server would misjudge which old clients know it; restore it", cur.Name, old.Since, cur.Since)
	}
	c.compareLimits(old, cur)
}

func (c *comparison) narrowed(old, cur *contract.Message) {
	harm := "old clients that send it would be refused"
	if cur.Direction == contract.ToServer {
		harm = "old clients that wait for it would never get it"
	}
	c.breaks(cur.OptionAt("direction"), "direction-changed", "%s changed its direction from %s to %s, so %s; restore it, or accept the change if it never went that way",
		cur.Name, cmp.Or(old.Direction, "BOTH_WAYS"), cur.Direction, harm)
}

func (c *comparison) compareLimits(old, cur *contract.Message) {
	if cur.Until != "" && (old.Until == "" || cur.Until < old.Until) {
		const text = "%s now works only until %s, which %s; give old clients at least four weeks"
		if c.expired(cur) {
			c.breaks(cur.OptionAt("until"), "until-too-soon", text, cur.Name, cur.Until, "has passed")
		} else if cur.Until < c.today.Add(minWindow).Format(time.DateOnly) {
			c.Findings.Add(cur.OptionAt("until"), finding.Warning, "until-too-soon", text, cur.Name, cur.Until, "is less time than an update takes to reach players")
		}
	}
	// Only a warning: a schema does not say how fast clients really send.
	if cur.Rate > 0 && old.Direction != contract.ToClient && (old.Rate == 0 || cur.Rate < old.Rate || burstOf(cur) < burstOf(old)) {
		c.Findings.Add(cur.OptionAt("rate"), finding.Warning, "rate-lowered", "%s has a lower rate than before, so old clients that send it faster would be refused; make sure that they stay under %v a second and %v at once",
			cur.Name, cur.Rate, burstOf(cur))
	}
}

func burstOf(m *contract.Message) float64 {
	return cmp.Or(float64(m.Burst), math.Ceil(m.Rate))
}

// keyOf names a key field by its number, which a rename leaves alone.
func keyOf(m *contract.Message) string {
	if f := m.FieldNamed(m.Key); f != nil {
		return strconv.Itoa(int(f.Number))
	}
	return m.Key
}

func spellKey(m *contract.Message) string {
	if m.Key == "" {
		return "unset"
	}
	return strconv.Quote(m.Key)
}
