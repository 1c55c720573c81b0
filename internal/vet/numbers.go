package vet

import (
	"go/ast"
	"go/token"
	"go/types"
)

// checkWidth searches a constant expression for the width of int.
func (c *packageCheck) checkWidth(constant ast.Expr) {
	for n := range ast.Preorder(constant) {
		if id, ok := n.(*ast.Ident); ok {
			if k, ok := c.pass.TypesInfo.Uses[id].(*types.Const); ok && widthConstants[qualifiedName(k)] {
				c.report(id.Pos(), ruleWidth, qualifiedName(k))
			}
		}
	}
}

func (c *packageCheck) checkAddress(call *ast.CallExpr) {
	if c.pass.Pkg.Path() == kit+"/internal/plan" {
		return // it lists addresses only for the sync test to find shared memory
	}
	info := c.pass.TypesInfo
	if to := info.Types[call.Fun]; to.IsType() && isBasic(to.Type, types.Uintptr) && isBasic(info.TypeOf(call.Args[0]), types.UnsafePointer) {
		c.report(call.Pos(), ruleAddress, brief(call))
	}
}

func isBasic(t types.Type, kind types.BasicKind) bool {
	basic, ok := t.Underlying().(*types.Basic)
	return ok && basic.Kind() == kind
}

func (c *packageCheck) checkProduct(x ast.Expr, op token.Token, y ast.Expr) {
	if op != token.MUL && op != token.QUO && op != token.MUL_ASSIGN && op != token.QUO_ASSIGN {
		return
	}
	// Package fixed is where the raw bits are worked on.
	if c.pass.Pkg.Path() != kit+"/fixed" && c.isQuantity(x) && c.isQuantity(y) {
		c.report(x.Pos(), ruleFixed, brief(x)+" "+op.String()+" "+brief(y))
	}
}

// isQuantity reports whether e is a fixed.Num other than a constant or a
// conversion. Those are counts, as in speed * 2 and total / fixed.Num(n).
func (c *packageCheck) isQuantity(e ast.Expr) bool {
	info := c.pass.TypesInfo
	if call, ok := ast.Unparen(e).(*ast.CallExpr); ok && info.Types[call.Fun].IsType() {
		return false
	}
	named, ok := types.Unalias(info.TypeOf(e)).(*types.Named)
	return ok && info.Types[e].Value == nil && qualifiedName(named.Obj()) == kit+"/fixed.Num"
}
