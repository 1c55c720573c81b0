package vet

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/types/typeutil"
)

const kit = "github.com/evenstep/evenstep/sim"

var determinism = &analysis.Analyzer{
	Name:     "determinism",
	Doc:      "report code whose result can differ between machines or after a rollback",
	Requires: []*analysis.Analyzer{writes},
	Run:      checkPackage,
}

// A rule's advice follows the name of what was found, and completes the sentence.
type rule struct{ name, advice string }

var (
	ruleFloat     = rule{"float", "is floating point, which rounds differently between CPUs; use fixed.Num"}
	ruleMapOrder  = rule{"map-order", "visits a map in random order; use a slice, sim.Map or slices.Sorted(maps.Keys(m))"}
	ruleClock     = rule{"clock", "depends on this machine's clock; count ticks"}
	ruleRandom    = rule{"random", "draws on randomness that is not in the state; keep a sim.Rand there"}
	ruleGoroutine = rule{"goroutine", "runs code in an order that the scheduler picks; call the function directly"}
	ruleSelect    = rule{"select", "picks among ready channels at random; keep a queue in a slice in the state"}
	ruleSort      = rule{"sort", "leaves equal elements in an order that may change with the Go version; use slices.SortStableFunc"}
	ruleGlobal    = rule{"global", "is a package variable, so this write is not rolled back and all matches share it; keep it in the state or in scratch"}
	ruleHost      = rule{"host", "depends on the machine that runs it; pass what is needed as an input or an asset"}
	ruleAddress   = rule{"address", "turns an address into a number, which differs between runs; use an index or a sim.Handle"}
	ruleWidth     = rule{"width", "differs between 32-bit and 64-bit CPUs; use a sized constant such as math.MaxInt32"}
	ruleFixed     = rule{"fixed", "works on the raw bits of two fixed.Num, so it is off by a factor of 2^32; use Mul or Div"}
	ruleAllow     = rule{"allow", "needs a reason, as in `" + directive + " only the renderer calls this`"}
)

type packageCheck struct {
	pass     *analysis.Pass
	allowed  *allowances
	reported map[ruleLine]bool
	sorted   map[types.Object][]ast.Node // calls whose result goes straight into slices.Sorted
}

type ruleLine struct {
	rule rule
	line line
}

func checkPackage(pass *analysis.Pass) (any, error) {
	if pass.Pkg.Path() == kit+"/simtest" {
		return nil, nil // it tests simulations and is part of none
	}
	c := &packageCheck{pass, readAllowances(pass.Fset, pass.Files), map[ruleLine]bool{}, map[types.Object][]ast.Node{}}
	for _, pos := range c.allowed.unexplained {
		c.report(pos, ruleAllow, directive)
	}
	for _, file := range pass.Files {
		ast.Inspect(file, c.visit)
	}
	for _, w := range pass.ResultOf[writes].([]globalWrite) {
		c.report(w.pos, ruleGlobal, w.name)
	}
	return nil, nil
}

// report speaks once per rule and line: a formula holds many floats but is one mistake.
func (c *packageCheck) report(pos token.Pos, r rule, what string) {
	key := ruleLine{r, lineOf(c.pass.Fset, pos)}
	if c.reported[key] || c.allowed.covers(pos) {
		return
	}
	c.reported[key] = true
	c.pass.Report(analysis.Diagnostic{Pos: pos, Category: r.name, Message: what + " " + r.advice})
}

func (c *packageCheck) visit(n ast.Node) bool {
	info := c.pass.TypesInfo
	switch n := n.(type) {
	case *ast.FuncDecl:
		// These are the way out to a renderer; it is their callers that are reported.
		return c.pass.Pkg.Path() != kit+"/fixed" || n.Name.Name != "Float64"
	case *ast.GoStmt:
		c.report(n.Pos(), ruleGoroutine, "a go statement")
	case *ast.SelectStmt:
		c.report(n.Pos(), ruleSelect, "select")
	case *ast.RangeStmt:
		// A loop that takes neither key nor value only counts.
		if n.Key != nil && mayBe[*types.Map](info.TypeOf(n.X)) {
			c.report(n.Pos(), ruleMapOrder, "range "+brief(n.X))
		}
	case *ast.BinaryExpr:
		c.checkProduct(n.X, n.Op, n.Y)
	case *ast.AssignStmt:
		c.checkProduct(n.Lhs[0], n.Tok, n.Rhs[0])
	case *ast.CallExpr:
		c.checkAddress(n)
		if callee := typeutil.Callee(info, n); callee != nil && qualifiedName(callee) == "slices.Sorted" {
			if inner, ok := ast.Unparen(n.Args[0]).(*ast.CallExpr); ok {
				source := typeutil.Callee(info, inner)
				c.sorted[source] = append(c.sorted[source], inner.Fun)
			}
		}
	case *ast.Ident:
		c.checkUse(n)
	}
	if e, ok := n.(ast.Expr); ok {
		t := info.TypeOf(e)
		if holdsFloat(t) {
			c.report(e.Pos(), ruleFloat, c.describe(e, t))
		} else if info.Types[e].Value != nil {
			c.checkWidth(e)
			return false // the compiler works out int64(1.5 * 65536) exactly
		}
	}
	return true
}

func (c *packageCheck) checkUse(id *ast.Ident) {
	object := c.pass.TypesInfo.Uses[id]
	r, banned := standardRule(object)
	if !banned {
		return
	}
	inSort := slices.ContainsFunc(c.sorted[object], func(n ast.Node) bool { return n.Pos() <= id.Pos() && id.Pos() < n.End() })
	if r != ruleMapOrder || !inSort {
		c.report(id.Pos(), r, qualifiedName(object))
	}
}

func (c *packageCheck) describe(e ast.Expr, t types.Type) string {
	if c.pass.TypesInfo.Types[e].IsType() {
		return brief(e)
	}
	return fmt.Sprintf("%s (%s)", brief(e), types.TypeString(t, (*types.Package).Name))
}

func brief(e ast.Expr) string {
	const limit = 40
	text := []rune(types.ExprString(e))
	if len(text) > limit {
		return string(text[:limit]) + "…"
	}
	return string(text)
}

// holdsFloat looks through names and tuples. Fields and elements are caught
// where they are declared or read. An untyped constant is exact until it is used.
func holdsFloat(t types.Type) bool {
	if t == nil {
		return false
	}
	switch t := t.Underlying().(type) {
	case *types.Basic:
		return t.Info()&(types.IsFloat|types.IsComplex) != 0 && t.Info()&types.IsUntyped == 0
	case *types.Tuple:
		for v := range t.Variables() {
			if holdsFloat(v.Type()) {
				return true
			}
		}
	}
	return false
}

// mayBe reports whether t is a T underneath, or is a type parameter that admits one.
func mayBe[T types.Type](t types.Type) bool {
	switch t := t.Underlying().(type) {
	case T:
		return true
	case *types.Interface:
		return slices.ContainsFunc(slices.Collect(t.EmbeddedTypes()), mayBe[T])
	case *types.Union:
		for term := range t.Terms() {
			if mayBe[T](term.Type()) {
				return true
			}
		}
	}
	return false
}
