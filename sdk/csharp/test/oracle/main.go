// Command oracle is Go's side of the test of generated C#. It answers each line
// of its input with one:
//
//	make TYPE SEED   the encoding of a random message in hex, a space, and its description
//	read TYPE HEX    the description of that encoding, or "error"
package main

import (
	"bufio"
	"encoding/hex"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	_ "github.com/evenstep/evenstep/sdk/csharp/test/zoo"
)

func main() {
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, 1<<24)
	for lines.Scan() {
		verb, rest, _ := strings.Cut(lines.Text(), " ")
		name, argument, _ := strings.Cut(rest, " ")
		reply, err := answer(verb, name, argument)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(reply)
	}
}

func answer(verb, name, argument string) (string, error) {
	kind, err := protoregistry.GlobalTypes.FindMessageByName(protoreflect.FullName(name))
	if err != nil {
		return "", err
	}
	m := kind.New()
	if verb == "read" {
		body, err := hex.DecodeString(argument)
		if (proto.UnmarshalOptions{AllowPartial: true}).Unmarshal(body, m.Interface()) != nil {
			return "error", err
		}
		return describe(m), err
	}
	seed, err := strconv.ParseUint(argument, 10, 64)
	if err != nil {
		return "", err
	}
	fill(rand.New(rand.NewPCG(seed, 0)), m, 3)
	body, err := proto.MarshalOptions{AllowPartial: true, Deterministic: true}.Marshal(m.Interface())
	return hex.EncodeToString(body) + " " + describe(m), err
}

// describe has a twin in the C# tests, which goes by the generated properties.
func describe(m protoreflect.Message) string {
	var parts []string
	for i := range m.Descriptor().Fields().Len() {
		f := m.Descriptor().Fields().Get(i)
		var items []string
		switch {
		case f.IsMap():
			for key, value := range m.Get(f).Map().Range {
				items = append(items, describeValue(key.Value())+"="+describeValue(value))
			}
			slices.Sort(items)
		case f.IsList():
			for j := range m.Get(f).List().Len() {
				items = append(items, describeValue(m.Get(f).List().Get(j)))
			}
		case f.HasPresence() && !m.Has(f):
			if items = []string{"unset"}; f.Message() == nil {
				items = append(items, describeValue(m.Get(f)))
			}
		default:
			items = []string{describeValue(m.Get(f))}
		}
		parts = append(parts, strings.ReplaceAll(string(f.Name()), "_", "")+"["+strings.Join(items, ",")+"]")
	}
	slices.Sort(parts)
	if len(m.GetUnknown()) > 0 {
		parts = append(parts, "?")
	}
	return "{" + strings.Join(parts, "") + "}"
}

func describeValue(v protoreflect.Value) string {
	switch value := v.Interface().(type) {
	case protoreflect.Message:
		return describe(value)
	case string, []byte:
		return fmt.Sprintf("x%x", value)
	case float32, float64:
		if math.IsNaN(v.Float()) {
			return "nan"
		}
		return fmt.Sprint(int64(math.Float64bits(v.Float())))
	default:
		return fmt.Sprint(value)
	}
}
