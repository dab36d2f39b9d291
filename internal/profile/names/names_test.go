package names

import (
	"fmt"
	"testing"
)

func TestDemangle(t *testing.T) {
	for _, c := range []struct{ name, full, short string }{
		{"_ZN2ns5StackIiE4pushEi", "ns::Stack<int>::push(int)", "ns::Stack::push"},
		{"dir/a.cc;_ZL1fv", "dir/a.cc;f()", "dir/a.cc;f"},
		{"_ZL1fv.__uniq.228375802562398902579314407740988437573", "f() [clone .__uniq.228375802562398902579314407740988437573]", "f"},
		{"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write", "core::fmt::write"},
		{"_RNvCs1234_7mycrate3run", "mycrate::run", "mycrate::run"},
		{"_Zbroken", "_Zbroken", "_Zbroken"},
		{"-[Shape scale:by:]", "-[Shape scale:by:]", "-[Shape scale:by:]"},
	} {
		if full, short := Demangle(c.name), Short(c.name); full != c.full || short != c.short {
			t.Errorf("%s gives %q and %q, want %q and %q", c.name, full, short, c.full, c.short)
		}
	}
}

// Each parameter is a template of the one before it, twice.
func TestDemangledNamesAreBounded(t *testing.T) {
	name := "_Z1f1AIiiE"
	for i := range 34 {
		previous := "S" + string("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[i]) + "_"
		name += fmt.Sprintf("S_I%s%sE", previous, previous)
	}
	if got := Demangle(name); got == name || len(got) > 1<<longestDemangledLog {
		t.Errorf("the name has %d bytes: %.80s", len(got), got)
	}
}
