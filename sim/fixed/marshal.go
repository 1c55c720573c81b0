package fixed

// AppendText appends what [Num.String] returns. It never fails.
func (a Num) AppendText(text []byte) ([]byte, error) { return appendShortest(text, a, unitNum), nil }

// MarshalText returns what [Num.String] does. It never fails.
func (a Num) MarshalText() ([]byte, error) { return a.AppendText(nil) }

// UnmarshalText reads what [Parse] does. An error leaves a unchanged.
func (a *Num) UnmarshalText(text []byte) error { return unmarshalText(a, text, unitNum) }

// MarshalJSON writes a as a JSON number.
func (a Num) MarshalJSON() ([]byte, error) { return a.AppendText(nil) }

// UnmarshalJSON reads the digits of a JSON number, bare or in quotes, without a
// float. An error or null leaves a unchanged.
func (a *Num) UnmarshalJSON(text []byte) error { return unmarshalJSON(a, text, unitNum) }

// String returns a in degrees: the shortest decimal that [Angle.UnmarshalText]
// turns back into a.
func (a Angle) String() string { return string(appendShortest(make([]byte, 0, 24), Num(a), unitAngle)) }

// AppendText appends what [Angle.String] returns. It never fails.
func (a Angle) AppendText(text []byte) ([]byte, error) {
	return appendShortest(text, Num(a), unitAngle), nil
}

// MarshalText returns what [Angle.String] does. It never fails.
func (a Angle) MarshalText() ([]byte, error) { return a.AppendText(nil) }

// UnmarshalText sets a to the angle nearest to a number of degrees, written as
// for [Parse]. An error leaves a unchanged.
func (a *Angle) UnmarshalText(text []byte) error { return unmarshalText((*Num)(a), text, unitAngle) }

// MarshalJSON writes a as a JSON number of degrees.
func (a Angle) MarshalJSON() ([]byte, error) { return a.AppendText(nil) }

// UnmarshalJSON reads a number of degrees, as [Num.UnmarshalJSON] does.
func (a *Angle) UnmarshalJSON(text []byte) error { return unmarshalJSON((*Num)(a), text, unitAngle) }

func unmarshalText(into *Num, text []byte, unit uint64) error {
	// One byte past the limit is enough to be refused.
	n, err := parse(string(text[:min(len(text), MaxText+1)]), unit)
	if err == nil {
		*into = n
	}
	return err
}

func unmarshalJSON(into *Num, text []byte, unit uint64) error {
	if string(text) == "null" {
		return nil
	}
	if n := len(text); n >= 2 && text[0] == '"' && text[n-1] == '"' {
		text = text[1 : n-1]
	}
	return unmarshalText(into, text, unit)
}
