package vet

import (
	"go/ast"
	"go/token"
	"strings"
)

const directive = "//evenstep:allow"

// allowances are the parts of a package that its author vouches for.
type allowances struct {
	fset        *token.FileSet
	lines       map[line]bool
	unexplained []token.Pos // directives without a reason, which silence nothing
}

type line struct {
	file   *token.File
	number int
}

func lineOf(fset *token.FileSet, pos token.Pos) line {
	file := fset.File(pos)
	return line{file, file.PositionFor(pos, false).Line}
}

func (a *allowances) covers(pos token.Pos) bool {
	return pos.IsValid() && a.lines[lineOf(a.fset, pos)]
}

func readAllowances(fset *token.FileSet, files []*ast.File) *allowances {
	a := &allowances{fset: fset, lines: map[line]bool{}}
	for _, file := range files {
		for _, group := range file.Comments {
			for _, comment := range group.List {
				switch words := strings.Fields(comment.Text); {
				case words[0] != directive:
				case len(words) == 1:
					a.unexplained = append(a.unexplained, comment.Pos())
				default:
					a.add(file, group, comment)
				}
			}
		}
	}
	return a
}

// add covers the declaration that the comment documents, or else the line that
// it ends, or else the line below it.
func (a *allowances) add(file *ast.File, group *ast.CommentGroup, comment *ast.Comment) {
	own := lineOf(a.fset, comment.Pos())
	first := lineOf(a.fset, group.End()).number + 1
	last := first
	ast.Inspect(file, func(n ast.Node) bool {
		switch n.(type) {
		case nil, *ast.CommentGroup:
			return false
		}
		if docOf(n) == group {
			last = lineOf(a.fset, n.End()).number
		} else if n.Pos() < comment.Pos() && (lineOf(a.fset, n.Pos()) == own || lineOf(a.fset, n.End()) == own && n.End() <= comment.Pos()) {
			first, last = own.number, own.number
		}
		return true
	})
	for number := first; number <= last; number++ {
		a.lines[line{own.file, number}] = true
	}
}

func docOf(n ast.Node) *ast.CommentGroup {
	switch n := n.(type) {
	case *ast.FuncDecl:
		return n.Doc
	case *ast.GenDecl:
		return n.Doc
	case *ast.TypeSpec:
		return n.Doc
	case *ast.ValueSpec:
		return n.Doc
	}
	return nil
}
