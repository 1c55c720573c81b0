package breaking

import (
	"cmp"
	"maps"

	"github.com/evenstep/evenstep/internal/check/contract"
)

func (c *comparison) compareErrors() {
	maps.Copy(c.cur.RetiredCodes, c.old.RetiredCodes)
	byName := map[[2]string]*contract.Error{}
	for code, e := range c.cur.Errors {
		byName[[2]string{e.Table, e.Name}] = e
		delete(c.cur.RetiredCodes, code)
		if former, retired := c.old.RetiredCodes[code]; retired {
			c.breaks(e.At, "error-code-reused", "%s reuses the error code 0x%08X of the retired %s, so old clients would take one for the other; take a number that was never used", e.Name, uint32(code), former)
		}
	}
	for code, was := range c.old.Errors {
		table := cmp.Or(c.successor[was.Table], was.Table)
		e, namesake := c.cur.Errors[code], byName[[2]string{table, was.Name}]
		if e == nil {
			c.cur.RetiredCodes[code] = was.Name
		}
		switch {
		case namesake != nil && namesake != e:
			c.breaks(namesake.At, "error-code-changed", "%s changed its error code from 0x%08X to 0x%08X, so old clients would not recognise it; restore its module, type and number", was.Name, uint32(code), uint32(namesake.Code))
		case e == nil:
			c.removedError(was, c.cur.Enums[table])
		case e.Key != was.Key && e.Name != was.Name:
			c.breaks(e.At, "error-code-reused", "%s reuses the error code 0x%08X of %s, so old clients would take one for the other; take a number that was never used", e.Name, uint32(code), was.Name)
		case e.Key != was.Key:
			c.breaks(e.At, "error-key-changed", "%s changed its text key from %q to %q, for which old clients have no text; restore the key", e.Name, was.Key, e.Key)
		}
	}
}

func (c *comparison) removedError(was *contract.Error, table *contract.Enum) {
	number, at := c.old.Enums[was.Table].ValueNamed(was.Name).Number, was.At
	if table != nil {
		if table.Reserved.Has(number) {
			return
		}
		at = table.At
	}
	c.breaks(at, "error-removed", "the error %s (0x%08X) was removed, but old clients still know its code, which a later error could take; restore it, or keep its table with `reserved %d;`", was.Name, uint32(was.Code), number)
}
