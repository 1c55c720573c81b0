package fixed

import "testing"

var operations = []struct {
	name string
	call func(q Quat) Num
}{
	{"Add", func(q Quat) Num { return q.X.Add(q.Y) }},
	{"Mul", func(q Quat) Num { return q.X.Mul(q.Y) }},
	{"Div", func(q Quat) Num { return q.X.Div(q.Y) }},
	{"Sqrt", func(q Quat) Num { return q.X.Abs().Sqrt() }},
	{"Sin", func(q Quat) Num { return Angle(q.X).Sin() }},
	{"Atan2", func(q Quat) Num { return Num(Atan2(q.Y, q.X)) }},
	{"Exp", func(q Quat) Num { return q.X.Exp() }},
	{"Log", func(q Quat) Num { return q.X.Abs().Log() }},
	{"Pow", func(q Quat) Num { return q.X.Abs().Pow(q.Y) }},
	{"Vec2.Dot", func(q Quat) Num { return Vec2{q.X, q.Y}.Dot(Vec2{q.Z, q.W}) }},
	{"Vec2.Len", func(q Quat) Num { return Vec2{q.X, q.Y}.Len() }},
	{"Vec2.Normalize", func(q Quat) Num { return Vec2{q.X, q.Y}.Normalize().X }},
	{"Quat.Mul", func(q Quat) Num { return q.Mul(q).X }},
	{"Quat.Rotate", func(q Quat) Num { return q.Rotate(Vec3{q.W, q.X, q.Y}).X }},
	{"Quat.Slerp", func(q Quat) Num { return q.Slerp(Quat{}, Half).X }},
}

// BenchmarkOperations includes an indirect call in each figure.
func BenchmarkOperations(b *testing.B) {
	s := source(22)
	inputs := make([]Quat, 1<<14) // Too many for a branch predictor to learn.
	for i := range inputs {
		inputs[i] = s.rotation()
	}
	for _, op := range operations {
		b.Run(op.name, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				op.call(inputs[i&(1<<14-1)])
			}
		})
	}
}

func TestArithmeticDoesNotAllocate(t *testing.T) {
	s := source(23)
	for _, op := range operations {
		same(t, testing.AllocsPerRun(20, func() { op.call(s.rotation()) }), 0, "allocations", op.name)
	}
}
