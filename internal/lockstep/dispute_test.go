package lockstep

import (
	"encoding/hex"
	"reflect"
	"testing"
)

func FuzzReadDispute(f *testing.F) {
	cure := written(Dispute{Cure, Piece{Tick: 200, Total: 20, Offset: 18, Data: []byte{1, 2}}}.Write)
	if got := hex.EncodeToString(cure); got != "03820c00294a140102" {
		f.Errorf("the format has changed: %s", got)
	}
	f.Add(cure)
	f.Add(written(Dispute{Step: Accuse}.Write))
	f.Fuzz(func(t *testing.T, message []byte) {
		d, err := ReadDispute(message)
		if err != nil {
			return
		}
		again, err := ReadDispute(written(d.Write))
		if _, notEnd := ReadEnd(message); err != nil || !reflect.DeepEqual(d, again) || !IsDispute(message) || notEnd == nil || d.Offset+len(d.Data) > d.Total {
			t.Errorf("%+v came back as %+v, %v", d, again, err)
		}
	})
}
