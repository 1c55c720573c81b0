package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/types/typeutil"
)

// place returns the memory that assigning to e would change.
func (t *tracer) place(e ast.Expr) memory {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		if v, ok := t.info.Uses[e].(*types.Var); ok && isGlobal(v) && !t.allowed.covers(v.Pos()) {
			return memory{Global: v.Pkg().Name() + "." + v.Name()}
		}
	case *ast.SelectorExpr:
		switch s := t.info.Selections[e]; {
		case s == nil:
			return t.place(e.Sel)
		case s.Indirect():
			return t.target(e.X)
		}
		return t.place(e.X)
	case *ast.IndexExpr:
		return t.elements(e.X)
	case *ast.StarExpr:
		return t.target(e.X)
	}
	return memory{}
}

func (t *tracer) elements(container ast.Expr) memory {
	if typ := t.info.TypeOf(container); typ != nil && mayBe[*types.Array](typ) {
		return t.place(container)
	}
	return t.target(container)
}

// target returns the memory that the value of e may point to.
func (t *tracer) target(e ast.Expr) memory {
	if !canPoint(t.info.TypeOf(e)) {
		return memory{}
	}
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		v, _ := t.info.Uses[e].(*types.Var)
		return t.place(e).or(t.locals[v])
	case *ast.SelectorExpr:
		if t.info.Selections[e] == nil {
			return t.target(e.Sel)
		}
		return t.target(e.X)
	case *ast.IndexExpr:
		return t.target(e.X)
	case *ast.StarExpr:
		return t.target(e.X)
	case *ast.TypeAssertExpr:
		return t.target(e.X)
	case *ast.SliceExpr:
		// s[:0:0] has no room to write in; it is how a slice is cloned.
		if room := t.info.Types[e.Max].Value; room == nil || room.String() != "0" {
			return t.elements(e.X)
		}
	case *ast.UnaryExpr:
		if e.Op == token.AND {
			return t.place(e.X)
		}
	case *ast.CallExpr:
		called, args := t.call(e)
		return pick(args, called.Returns.Params).or(memory{Global: called.Returns.Global})
	}
	return memory{}
}

// yielded returns the memory that the variables of a range over e may point to.
// An iterator is taken to yield parts of its receiver or first argument.
func (t *tracer) yielded(e ast.Expr) memory {
	if call, ok := ast.Unparen(e).(*ast.CallExpr); ok && mayBe[*types.Signature](t.info.TypeOf(e)) {
		_, args := t.call(call)
		return pick(args, 1)
	}
	return t.target(e)
}

// receiver returns the memory that the selected method can reach.
func (t *tracer) receiver(e *ast.SelectorExpr) memory {
	s := t.info.Selections[e]
	wantsPointer := mayBe[*types.Pointer](s.Obj().(*types.Func).Signature().Recv().Type())
	if wantsPointer && !s.Indirect() && !mayBe[*types.Pointer](s.Recv()) {
		return t.place(e.X)
	}
	return t.target(e.X)
}

// call returns what a call does, and what each parameter points to. Nothing is
// known of a call through an interface or a function value.
func (t *tracer) call(call *ast.CallExpr) (e effects, args []memory) {
	if s, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok && t.info.Selections[s] != nil && t.info.Selections[s].Kind() == types.MethodVal {
		args = append(args, t.receiver(s))
	}
	for _, arg := range call.Args {
		args = append(args, t.target(arg))
	}
	switch callee := typeutil.Callee(t.info, call).(type) {
	case *types.Func:
		e = t.effectsOf(callee)
	case *types.Builtin:
		switch callee.Name() {
		case "append":
			e = effects{Writes: 1, Returns: memory{Params: 1}}
		case "clear", "close", "copy", "delete":
			e.Writes = 1
		case "Add", "Slice", "SliceData":
			e.Returns.Params = 1
		}
	default:
		if t.info.Types[call.Fun].IsType() {
			e.Returns.Params = 1
		}
	}
	return e, args
}

func pick(args []memory, mask uint64) (m memory) {
	for i, arg := range args {
		if mask>>i&1 != 0 {
			m = m.or(arg)
		}
	}
	return m
}

// canPoint reports whether something can be written through a value of type t.
// Errors are taken to be immutable: most are package variables.
func canPoint(t types.Type) bool {
	if t == nil || t == types.Universe.Lookup("error").Type() {
		return false
	}
	holds := func(v *types.Var) bool { return canPoint(v.Type()) }
	switch t := t.Underlying().(type) {
	case *types.Basic:
		return t.Kind() == types.UnsafePointer
	case *types.Signature:
		return false
	case *types.Array:
		return canPoint(t.Elem())
	case *types.Struct:
		return slices.ContainsFunc(slices.Collect(t.Fields()), holds)
	case *types.Tuple:
		return slices.ContainsFunc(slices.Collect(t.Variables()), holds)
	}
	return true
}
