package main

import (
	"fmt"
	"go/types"
	"slices"
	"strings"
)

// A printer writes types, and declares those of the module that it meets.
// Unlike types.TypeString it drops the names of parameters and sees through the
// module's aliases, since a game depends on neither.
type printer struct {
	surface *surface
	file    *file
	subject string // the declaration or member being written
}

func (p printer) about(subject string) printer {
	p.subject, p.file.unseen[subject] = subject, nil
	return p
}

// note marks text as something that apidiff does not compare.
func (p printer) note(text string) string {
	p.file.unseen[p.subject] = append(p.file.unseen[p.subject], text)
	return text
}

func list[T any](items []T, before, after string, format func(T) string) string {
	if len(items) == 0 {
		return ""
	}
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = format(item)
	}
	return before + strings.Join(texts, ", ") + after
}

func paramName(t *types.TypeParam) string { return fmt.Sprint("T", t.Index()+1) }

func (p printer) typ(t types.Type) string {
	var parts []string
	switch t := t.(type) {
	case *types.Basic:
		return t.Name()
	case *types.TypeParam:
		return paramName(t)
	case *types.Pointer:
		return "*" + p.typ(t.Elem())
	case *types.Slice:
		return "[]" + p.typ(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), p.typ(t.Elem()))
	case *types.Map:
		return "map[" + p.typ(t.Key()) + "]" + p.typ(t.Elem())
	case *types.Chan:
		return [...]string{types.SendRecv: "chan", types.SendOnly: "chan<-", types.RecvOnly: "<-chan"}[t.Dir()] + " (" + p.typ(t.Elem()) + ")"
	case *types.Signature:
		return "func" + p.signature(t)
	case *types.Named:
		return p.name(t.Obj(), t.TypeArgs())
	case *types.Alias:
		if pkg := t.Obj().Pkg(); pkg != nil && within(p.surface.module, pkg.Path()) {
			return p.typ(t.Rhs())
		}
		return p.name(t.Obj(), t.TypeArgs())
	case *types.Struct:
		for i := range t.NumFields() {
			parts = append(parts, p.field(t, i))
		}
		return "struct{" + strings.Join(parts, "; ") + "}"
	case *types.Interface:
		for embedded := range t.EmbeddedTypes() {
			parts = append(parts, p.embedded(embedded))
		}
		for method := range t.ExplicitMethods() {
			parts = append(parts, method.Name()+p.signature(method.Signature()))
		}
		return "interface{" + strings.Join(parts, "; ") + "}"
	case *types.Union:
		for term := range t.Terms() {
			parts = append(parts, map[bool]string{true: "~"}[term.Tilde()]+p.typ(term.Type()))
		}
		return strings.Join(parts, " | ")
	}
	panic(fmt.Sprintf("%s has a %T, which is new to Go", p.subject, t))
}

func (p printer) embedded(t types.Type) string {
	if i, ok := t.Underlying().(*types.Interface); ok && i.IsMethodSet() {
		return p.typ(t)
	}
	return p.note(p.typ(t))
}

func (p printer) name(object *types.TypeName, args *types.TypeList) string {
	text, pkg := object.Name()+list(slices.Collect(args.Types()), "[", "]", p.typ), object.Pkg()
	if pkg == nil {
		return text
	}
	prefix := pkg.Name()
	if within(p.surface.module, pkg.Path()) {
		p.surface.declare(object)
		if folder, below := strings.CutPrefix(pkg.Path(), p.surface.module+"/"); below {
			prefix = strings.ReplaceAll(folder, "/", "_")
		}
	}
	if pkg == p.file.pkg {
		return text
	}
	for p.file.imports[prefix] != "" && p.file.imports[prefix] != pkg.Path() {
		prefix += "_"
	}
	p.file.imports[prefix] = pkg.Path()
	if text = prefix + "." + text; args.Len() > 0 {
		p.note(text)
	}
	return text
}

func (p printer) typeParams(params *types.TypeParamList) string {
	return list(slices.Collect(params.TypeParams()), "[", "]", func(t *types.TypeParam) string {
		return paramName(t) + " " + p.typ(t.Constraint())
	})
}

func (p printer) signature(s *types.Signature) string {
	variable := func(v *types.Var) string {
		if s.Variadic() && v == s.Params().At(s.Params().Len()-1) {
			return "..." + p.typ(v.Type().(*types.Slice).Elem())
		}
		return p.typ(v.Type())
	}
	text := p.typeParams(s.TypeParams()) + "(" + list(slices.Collect(s.Params().Variables()), "", "", variable) + ")"
	if s.Results().Len() == 1 {
		return text + " " + variable(s.Results().At(0))
	}
	return text + list(slices.Collect(s.Results().Variables()), " (", ")", variable)
}
