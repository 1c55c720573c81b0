package fixed

import (
	"encoding/binary"
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"hash/fnv"
	"maps"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// everything returns each exported function and method by name.
func everything() map[string]reflect.Value {
	all := map[string]reflect.Value{}
	for name, f := range map[string]any{
		"FromInt": FromInt[int64], "Ratio": Ratio, "Parse": Parse, "Degrees": Degrees, "Radians": Radians,
		"Atan2": Atan2, "Asin": Asin, "Acos": Acos, "AxisAngle": AxisAngle, "Euler": Euler, "FromTo": FromTo,
	} {
		all[name] = reflect.ValueOf(f)
	}
	for _, pointer := range []any{new(Num), new(Angle), new(Vec2), new(Vec3), new(Quat), new(Transform2), new(Transform3)} {
		t := reflect.TypeOf(pointer)
		for m := range t.Methods() {
			all[t.Elem().Name()+"."+m.Name] = m.Func
		}
	}
	return all
}

// fill sets v to a random value: one such as a game has if tame, and otherwise
// anything at all.
func (s *source) fill(v reflect.Value, tame bool) {
	switch {
	case tame && v.Type() == reflect.TypeFor[Quat]():
		v.Set(reflect.ValueOf(s.rotation()))
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		s.fill(v.Elem(), tame)
	case v.Kind() == reflect.Struct:
		if s.next()%32 != 0 {
			for _, field := range v.Fields() {
				s.fill(field, tame)
			}
		}
	case v.Kind() == reflect.String:
		v.SetString(s.decimal())
	case v.Kind() == reflect.Slice:
		v.SetBytes([]byte(s.decimal()))
	case v.Kind() == reflect.Int:
		v.SetInt(int64(s.next()%40) - 2)
	case tame:
		v.SetInt(int64(s.within(uint(s.next() % 8))))
	default:
		v.SetInt(int64(s.num()))
	}
}

func (s *source) decimal() string {
	return fmt.Sprintf("%d.%de%d", int64(s.num()>>28), s.next(), int64(s.next()%20)-14)
}

func appendBits(b []byte, v reflect.Value) []byte {
	switch v.Kind() {
	case reflect.Struct:
		for _, field := range v.Fields() {
			b = appendBits(b, field)
		}
		return b
	case reflect.String:
		return append(b, v.String()...)
	case reflect.Slice:
		return append(b, v.Bytes()...)
	case reflect.Bool:
		return fmt.Append(b, v.Bool())
	case reflect.Interface: // Whether there is an error is frozen; its words are not.
		return fmt.Append(b, v.IsNil())
	case reflect.Float64:
		return binary.LittleEndian.AppendUint64(b, math.Float64bits(v.Float()))
	}
	return binary.LittleEndian.AppendUint64(b, uint64(v.Int()))
}

func hashResults(f reflect.Value) string {
	s, hash := source(0), fnv.New64a()
	args := make([]reflect.Value, f.Type().NumIn())
	for round := range 4096 {
		for i := range args {
			args[i] = reflect.New(f.Type().In(i)).Elem()
			s.fill(args[i], round%2 == 0)
		}
		var b []byte
		for _, result := range f.Call(args) {
			b = appendBits(b, result)
		}
		if args[0].Kind() == reflect.Pointer {
			b = appendBits(b, args[0].Elem())
		}
		hash.Write(b)
	}
	return fmt.Sprintf("%016x", hash.Sum64())
}

// There is no flag to rewrite the hashes: recorded battles depend on each one.
func TestEveryFunctionIsFrozen(t *testing.T) {
	golden, err := os.ReadFile("testdata/golden.txt")
	if err != nil {
		t.Fatal(err)
	}
	frozen := map[string]string{}
	for line := range strings.Lines(string(golden)) {
		name, hash, _ := strings.Cut(strings.TrimSpace(line), " ")
		frozen[name] = hash
	}
	all := everything()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if got, want := hashResults(all[name]), frozen[name]; want == "" {
			t.Errorf("add to testdata/golden.txt: %s %s", name, got)
		} else if got != want {
			t.Errorf("%s hashes to %s, not %s; restore its results and give the new behaviour a new name", name, got, want)
		}
		delete(frozen, name)
	}
	for name := range frozen {
		t.Errorf("%s is frozen, but has gone", name)
	}
}

func TestNoFunctionEscapesTheFreezeAndNothingElseIsImported(t *testing.T) {
	pkg, err := build.ImportDir(".", 0)
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(pkg.Imports, []string{"math/bits"}) {
		t.Errorf("the package imports %v", pkg.Imports)
	}
	all := everything()
	for _, name := range pkg.GoFiles {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, decl := range file.Decls {
			if f, ok := decl.(*ast.FuncDecl); ok && f.Recv == nil && f.Name.IsExported() && !all[f.Name.Name].IsValid() {
				t.Errorf("add %s to everything()", f.Name)
			}
		}
	}
}
