package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"reflect"
	"strings"

	"golang.org/x/tools/go/analysis"
)

// writes finds writes to package variables after start-up. It runs on every
// package, the standard library included, to learn which functions write
// through which parameters: table.Len() is harmless and table.Add() is not.
var writes = &analysis.Analyzer{
	Name:       "writes",
	Doc:        "find writes to package variables",
	FactTypes:  []analysis.Fact{new(effects)},
	ResultType: reflect.TypeFor[[]globalWrite](),
	Run:        findWrites,
}

type globalWrite struct {
	pos  token.Pos
	name string
}

// memory is a set of places that outlive a call.
type memory struct {
	Params uint64 // bit i: what parameter i (of the first 64) points to; a receiver comes first
	Global string // one of the package variables, if any
}

func (m memory) or(n memory) memory {
	if m.Global == "" {
		m.Global = n.Global
	}
	m.Params |= n.Params
	return m
}

// effects is what a caller needs to know of a function.
type effects struct {
	Writes  uint64 // as memory.Params
	Returns memory
}

func (*effects) AFact() {}

// A tracer follows pointers through one package, ignoring the order of
// statements. All that it knows only grows, so repeating it comes to an end.
type tracer struct {
	pass    *analysis.Pass
	info    *types.Info
	allowed *allowances
	effects map[*types.Func]effects
	locals  map[*types.Var]memory // what each may point to
	changed bool
	found   []globalWrite
}

func findWrites(pass *analysis.Pass) (any, error) {
	t := &tracer{
		pass: pass, info: pass.TypesInfo, allowed: readAllowances(pass.Fset, pass.Files),
		effects: map[*types.Func]effects{}, locals: map[*types.Var]memory{}, changed: true,
	}
	for t.changed {
		t.changed, t.found = false, nil
		for _, file := range pass.Files {
			for _, decl := range file.Decls {
				t.declaration(decl)
			}
		}
	}
	for f, e := range t.effects {
		pass.ExportObjectFact(f, &e)
	}
	return afterStartup(pass, t.found), nil
}

func (t *tracer) declaration(decl ast.Decl) {
	fn, ok := decl.(*ast.FuncDecl)
	if !ok {
		t.walk(decl, new(effects))
		return
	}
	f := t.info.Defs[fn.Name].(*types.Func)
	e := t.effects[f]
	for i, param := range parameters(f) {
		t.point(param, memory{Params: 1 << i})
	}
	if fn.Body != nil {
		t.walk(fn.Body, &e)
	} else if f.Pkg().Path() == "sync/atomic" && !strings.HasPrefix(f.Name(), "Load") {
		e.Writes = 1 // written in assembly
	}
	if first, ok := decoders[qualifiedName(f)]; ok {
		e.Writes |= ^uint64(0) << first
	}
	for result := range f.Signature().Results().Variables() {
		e.Returns = e.Returns.or(t.locals[result])
	}
	if e != t.effects[f] {
		t.effects[f], t.changed = e, true
	}
}

func parameters(f *types.Func) (all []*types.Var) {
	if receiver := f.Signature().Recv(); receiver != nil {
		all = append(all, receiver)
	}
	for param := range f.Signature().Params().Variables() {
		all = append(all, param)
	}
	return all
}

func (t *tracer) walk(root ast.Node, e *effects) {
	write := func(at ast.Node, m memory) {
		e.Writes |= m.Params
		if m.Global != "" {
			t.found = append(t.found, globalWrite{at.Pos(), m.Global})
		}
	}
	ast.Inspect(root, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncLit:
			var inner effects // its results are not the enclosing function's
			t.walk(n.Body, &inner)
			e.Writes |= inner.Writes
			return false
		case *ast.AssignStmt:
			for i, left := range n.Lhs {
				write(left, t.place(left))
				t.assign(left, n.Rhs[min(i, len(n.Rhs)-1)])
			}
		case *ast.ValueSpec:
			for i, name := range n.Names {
				if len(n.Values) > 0 {
					t.assign(name, n.Values[min(i, len(n.Values)-1)])
				}
			}
		case *ast.RangeStmt:
			for _, left := range []ast.Expr{n.Key, n.Value} {
				if left != nil {
					write(left, t.place(left))
					t.bind(left, t.yielded(n.X))
				}
			}
		case *ast.IncDecStmt:
			write(n, t.place(n.X))
		case *ast.SendStmt:
			write(n, t.target(n.Chan))
		case *ast.UnaryExpr:
			if n.Op == token.ARROW {
				write(n, t.target(n.X))
			}
		case *ast.ReturnStmt:
			for _, result := range n.Results {
				e.Returns = e.Returns.or(t.target(result))
			}
		case *ast.SelectorExpr: // a method, called here or kept for later
			if s := t.info.Selections[n]; s != nil && s.Kind() == types.MethodVal && t.writesReceiver(n) {
				write(n, t.receiver(n))
			}
		case *ast.CallExpr:
			called, args := t.call(n)
			write(n, pick(args, called.Writes))
		}
		return true
	})
}

func (t *tracer) assign(left, right ast.Expr) { t.bind(left, t.target(right)) }

func (t *tracer) bind(left ast.Expr, m memory) {
	if id, ok := ast.Unparen(left).(*ast.Ident); ok {
		if v, ok := t.info.ObjectOf(id).(*types.Var); ok && !isGlobal(v) {
			t.point(v, m)
		}
	}
}

func (t *tracer) point(v *types.Var, m memory) {
	if m = t.locals[v].or(m); m != t.locals[v] && canPoint(v.Type()) {
		t.locals[v], t.changed = m, true
	}
}

func (t *tracer) effectsOf(f *types.Func) (e effects) {
	if f = f.Origin(); f.Pkg() == t.pass.Pkg {
		return t.effects[f]
	}
	t.pass.ImportObjectFact(f, &e)
	return e
}

// writesReceiver reports whether the selected method may write to its receiver.
// For a package variable of interface type, any known implementation counts.
func (t *tracer) writesReceiver(e *ast.SelectorExpr) bool {
	method := t.info.Selections[e].Obj().(*types.Func)
	contract, dynamic := method.Signature().Recv().Type().Underlying().(*types.Interface)
	if !dynamic || t.place(e.X).Global == "" {
		return t.effectsOf(method).Writes&1 != 0
	}
	known := maps.Clone(t.effects)
	for _, fact := range t.pass.AllObjectFacts() {
		known[fact.Object.(*types.Func)] = *fact.Fact.(*effects)
	}
	for f, does := range known {
		if receiver := f.Signature().Recv(); receiver != nil && f.Name() == method.Name() && does.Writes&1 != 0 && types.Implements(receiver.Type(), contract) {
			return true
		}
	}
	return false
}
