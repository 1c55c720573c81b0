package breaking

import "github.com/evenstep/evenstep/internal/check/contract"

// compareVanished looks for the new name of each type that is gone and that no
// field has led to. Parts come last: they go with what contains them.
func (c *comparison) compareVanished() {
	parts, settled := map[string]bool{}, map[string]bool{}
	for _, m := range c.old.Messages {
		for _, f := range m.Fields {
			parts[f.Of] = parts[f.Of] || f.Of != m.Name
		}
		if c.successor[m.Name] != "" {
			c.old.Mark(settled, m.Name)
		}
	}
	for _, m := range c.old.Methods {
		c.old.Mark(settled, m.Request)
		c.old.Mark(settled, m.Response)
	}
	for _, e := range c.old.Errors {
		settled[e.Table] = true
	}
	messages, enums := contract.InOrder(c.cur.Messages), contract.InOrder(c.cur.Enums)
	for _, part := range []bool{false, true} {
		for _, old := range contract.InOrder(c.old.Messages) {
			if parts[old.Name] != part || settled[old.Name] {
				continue
			}
			c.old.Mark(settled, old.Name)
			if cur := heir(c, old, messages, func(m *contract.Message) *contract.Type { return &m.Type }, keepsFields); cur != nil {
				c.compareMessages(old, cur)
			} else {
				c.vanished(&old.Type, "message-removed")
			}
		}
	}
	for _, old := range contract.InOrder(c.old.Enums) {
		if settled[old.Name] || c.successor[old.Name] != "" {
			continue
		}
		if cur := heir(c, old, enums, func(e *contract.Enum) *contract.Type { return &e.Type }, relatedEnums); cur != nil {
			c.compareEnums(old, cur)
		} else {
			c.vanished(&old.Type, "enum-removed")
		}
	}
}

// heir returns the new type, not yet taken for another, that is old renamed.
func heir[T any](c *comparison, old *T, types []*T, typeOf func(*T) *contract.Type, alike func(old, cur *T) bool) (found *T) {
	name := typeOf(old).ShortName()
	for _, cur := range types {
		switch t := typeOf(cur); {
		case t.WellKnown() || c.taken[t.Name]:
		case t.ShortName() == name:
			return cur
		case found == nil && alike(old, cur):
			found = cur
		}
	}
	return found
}

func (c *comparison) vanished(old *contract.Type, rule string) {
	if !old.Deprecated {
		c.breaks(old.At, rule, "%s was removed, but old clients still send or expect it; restore it, mark it with option deprecated = true, and remove it in a later release", old.Name)
	}
}
