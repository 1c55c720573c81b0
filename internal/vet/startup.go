package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/astutil"
)

// afterStartup drops the writes that can only happen while the package is
// initialised. A table filled then is as good as a constant.
func afterStartup(pass *analysis.Pass, found []globalWrite) []globalWrite {
	s := startup{pass: pass, uses: map[types.Object][]token.Pos{}, known: map[types.Object]bool{}}
	for id, object := range pass.TypesInfo.Uses {
		if f, ok := object.(*types.Func); ok && f.Pkg() == pass.Pkg {
			s.uses[f.Origin()] = append(s.uses[f.Origin()], id.Pos())
		}
	}
	return slices.DeleteFunc(found, func(w globalWrite) bool { return s.only(s.path(w.pos)) })
}

type startup struct {
	pass  *analysis.Pass
	uses  map[types.Object][]token.Pos
	known map[types.Object]bool
}

// path returns the nodes around pos, innermost first.
func (s *startup) path(pos token.Pos) (path []ast.Node) {
	for _, file := range s.pass.Files {
		if file.FileStart <= pos && pos < file.FileEnd {
			path, _ = astutil.PathEnclosingInterval(file, pos, pos+1)
		}
	}
	return path
}

// only reports whether the code at path runs at start-up and never again.
func (s *startup) only(path []ast.Node) bool {
	for i, n := range path {
		switch n := n.(type) {
		case *ast.FuncLit:
			if !isCalled(path[i:]) {
				return false
			}
		case *ast.FuncDecl:
			return n.Recv == nil && (n.Name.Name == "init" || s.onlyCalls(s.pass.TypesInfo.Defs[n.Name]))
		}
	}
	return true
}

func (s *startup) onlyCalls(f types.Object) bool {
	if _, ok := s.known[f]; !ok {
		s.known[f] = false // ends recursion
		s.known[f] = !f.Exported() && len(s.uses[f]) > 0 && !slices.ContainsFunc(s.uses[f], func(pos token.Pos) bool {
			path := s.path(pos)
			return !isCalled(path) || !s.only(path)
		})
	}
	return s.known[f]
}

func isCalled(path []ast.Node) bool {
	call, ok := path[1].(*ast.CallExpr)
	return ok && call.Fun == path[0]
}
