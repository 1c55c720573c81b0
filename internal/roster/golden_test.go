package roster

import (
	"testing"

	"github.com/evenstep/evenstep/internal/golden"
)

func TestCallsOfEarlierReleasesAreReadWhole(t *testing.T) {
	types := golden.Types{}
	golden.Call[question, answer](types, "roster")
	golden.Messages(t, "calls.txt", types)
}

func TestAQuestionOfFormat1IsAnsweredAndANewerOneRefused(t *testing.T) {
	r := New(Config{})
	r.Add("say/town", "ann")
	got, err := r.Answer([]byte(`{"format":1,"from":1,"topics":["say/town"],"limit":-1}`))
	if want := `{"changes":[{"t":"say/town","u":"ann","in":true}],"next":2,"topics":[{"n":1,"users":["ann"]}]}`; string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
	if got, err := r.Answer([]byte(`{"format":2}`)); err == nil {
		t.Errorf("got %s", got)
	}
}
