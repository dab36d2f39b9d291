package steps

import (
	"errors"
	"math"
	"math/big"
	"strconv"

	"github.com/profconv/profconv/internal/profile/weight"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

func scaleStep() plugins.Plugin {
	return plugins.Plugin{
		Name: "scale", Doc: "multiply every count; what was executed never rounds to zero",
		Options: []plugins.Option{
			{Name: "factor", Kind: plugins.Number, Doc: "multiply by this number"},
			{Name: "total", Kind: plugins.Integer, Doc: "multiply so that the whole profile weighs this much"},
		},
		Check: checkScale, Needs: symbolmap.AllParts(), Transform: transform(scale),
	}
}

func checkScale(env *plugins.Env, _ plugins.Role) error {
	switch options := env.Options; {
	case options.Has("factor") == options.Has("total"):
		return plugins.Usagef("give either factor=NUMBER or total=COUNT")
	case options.Number("factor") == 0 && options.Integer("total") == 0:
		return plugins.Usagef("zero would erase every count; give a larger number")
	}
	return nil
}

func scale(env *plugins.Env, m *symbolmap.Map) error {
	before := m.Weight()
	numerator, denominator := env.Options.Integer("total"), before
	switch options := env.Options; {
	case options.Has("factor"):
		numerator, denominator = fraction(options.Number("factor"))
	case before == 0:
		return errors.New("all counts are zero, so no factor gives that total; profile a run that does some work")
	case before == math.MaxUint64:
		return errors.New("the profile's total is too large to be known; scale it down with factor= first")
	}
	m.Scale(weight.Ratio(numerator, denominator))
	env.Notef("scale: the total went from %s to %s", textio.Number(before), textio.Number(m.Weight()))
	return nil
}

// fraction takes a positive number for the decimal that the user wrote, so that 0.3 times 5 is 1.5 and rounds up.
func fraction(x float64) (numerator, denominator uint64) {
	if x >= math.MaxUint64 {
		return math.MaxUint64, 1
	}
	exact, _ := new(big.Rat).SetString(strconv.FormatFloat(x, 'g', -1, 64))
	if !exact.Denom().IsUint64() {
		return max(uint64(math.Round(x*math.MaxUint64)), 1), math.MaxUint64
	}
	return exact.Num().Uint64(), exact.Denom().Uint64()
}
