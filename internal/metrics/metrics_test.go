package metrics

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/evenstep/evenstep/wire"
)

func TestGamesReasonsShareOneSeries(t *testing.T) {
	set := New()
	for _, reason := range []*wire.Error{
		wire.ErrTimeout, wire.ErrRoomFull.With("room", 1), wire.NewError(5, wire.Logic, 1, "a"), wire.NewError(239, wire.Logic, 2, "b"),
	} {
		Count(set.Refused, reason)
	}
	w := httptest.NewRecorder()
	set.Handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
	for _, want := range []string{`"evenstep.timeout"} 1`, `"evenstep.room_full"} 1`, `"game"} 2`} {
		if !strings.Contains(w.Body.String(), "evenstep_messages_refused_total{reason="+want) {
			t.Errorf("no series %s", want)
		}
	}
}
