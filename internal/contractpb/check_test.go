package contractpb

import (
	"math"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/evenstep/evenstep/wire"
)

func sample(weight float32) *OrderReq {
	part := &Part{Parts: []*Part{{Weight: weight}}}
	return &OrderReq{Name: "剑", Words: []string{"a"}, Prices: map[string]float64{"a": 1}, Slots: map[int32]*Part{1: part}, Part: part}
}

// Reflection finds every float, so it is an oracle for the generated code.
func FuzzNoNaNPassesACheck(f *testing.F) {
	for _, weight := range []float32{0, float32(math.NaN()), float32(math.Inf(-1))} {
		body, _ := proto.Marshal(sample(weight))
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var req OrderReq
		if wire.Protobuf().Decode(body, &req) != nil {
			return
		}
		err := req.WireCheck()
		req.Anything = 0
		if finite := wire.Finite(&req); err == nil && !finite || err != nil && err.Args["rule"] == "finite" && finite {
			t.Errorf("%v gave %v", &req, err)
		}
	})
}
