package vet

import (
	"go/types"
	"strings"
)

// The standard library is full of floats and caches that change no result, so
// it is not searched. These are its doors to what does change one.
var (
	// Every function and variable of these packages and of those below them.
	bannedPackages = map[string]rule{
		"math/rand": ruleRandom, "crypto/rand": ruleRandom, "hash/maphash": ruleRandom,
		"os": ruleHost, "io/ioutil": ruleHost, "syscall": ruleHost, "runtime": ruleHost,
		"net": ruleHost, "plugin": ruleHost, "weak": ruleHost, "flag": ruleHost,
	}
	harmless = map[string]bool{"runtime.KeepAlive": true}

	bannedNames = map[string]rule{
		"time.Now": ruleClock, "time.Since": ruleClock, "time.Until": ruleClock, "time.Sleep": ruleClock,
		"time.After": ruleClock, "time.AfterFunc": ruleClock, "time.Tick": ruleClock,
		"time.NewTimer": ruleClock, "time.NewTicker": ruleClock,
		"context.WithTimeout": ruleClock, "context.WithTimeoutCause": ruleClock,
		"context.WithDeadline": ruleClock, "context.WithDeadlineCause": ruleClock,

		"time.Local": ruleHost, "time.Time.Local": ruleHost, "time.LoadLocation": ruleHost,
		"fmt.Scan": ruleHost, "fmt.Scanf": ruleHost, "fmt.Scanln": ruleHost,

		"maps.All": ruleMapOrder, "maps.Keys": ruleMapOrder, "maps.Values": ruleMapOrder,
		"maps.DeleteFunc": ruleMapOrder, "sync.Map.Range": ruleMapOrder,
		"reflect.Value.MapKeys": ruleMapOrder, "reflect.Value.MapRange": ruleMapOrder,
		"reflect.Value.Seq": ruleMapOrder, "reflect.Value.Seq2": ruleMapOrder,

		"sync.WaitGroup.Go": ruleGoroutine, "context.AfterFunc": ruleGoroutine,
		"reflect.Select": ruleSelect,

		// slices.Sort and sort.Ints are absent: their equal elements are identical.
		"sort.Sort": ruleSort, "sort.Slice": ruleSort, "slices.SortFunc": ruleSort, "slices.SortedFunc": ruleSort,
	}

	widthConstants = map[string]bool{
		"math.MaxInt": true, "math.MinInt": true, "math.MaxUint": true,
		"math/bits.UintSize": true, "strconv.IntSize": true,
	}

	// Decoders write by reflection, which the tracer cannot follow. Each has the
	// index of its first destination; a receiver counts as a parameter.
	decoders = map[string]int{
		"encoding/json.Unmarshal": 1, "encoding/json.Decoder.Decode": 1,
		"encoding/xml.Unmarshal": 1, "encoding/xml.Decoder.Decode": 1,
		"encoding/gob.Decoder.Decode": 1, "encoding/binary.Read": 2, "encoding/binary.Decode": 2,
		"fmt.Sscan": 1, "fmt.Sscanln": 1, "fmt.Sscanf": 2, "fmt.Fscan": 1, "fmt.Fscanln": 1, "fmt.Fscanf": 2,
		"errors.As": 1,
	}
)

// standardRule returns the rule that a use of object breaks.
func standardRule(object types.Object) (rule, bool) {
	switch object := object.(type) {
	case *types.Func:
	case *types.Var:
		if !isGlobal(object) {
			return rule{}, false
		}
	default:
		return rule{}, false
	}
	name := qualifiedName(object)
	if r, ok := bannedNames[name]; ok || harmless[name] || object.Pkg() == nil {
		return r, ok
	}
	for path := object.Pkg().Path(); ; {
		r, ok := bannedPackages[path]
		slash := strings.LastIndexByte(path, '/')
		if ok || slash < 0 {
			return r, ok
		}
		path = path[:slash]
	}
}

// qualifiedName is "path.Name" or "path.Type.Method".
func qualifiedName(object types.Object) string {
	if f, ok := object.(*types.Func); ok {
		return strings.NewReplacer("(", "", ")", "", "*", "").Replace(f.FullName())
	}
	if object.Pkg() == nil {
		return object.Name()
	}
	return object.Pkg().Path() + "." + object.Name()
}

func isGlobal(v *types.Var) bool { return v.Pkg() != nil && v.Parent() == v.Pkg().Scope() }
