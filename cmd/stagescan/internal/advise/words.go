package advise

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/stagescan/stagescan/internal/humanize"
)

func (r Resource) title() string {
	return map[Resource]string{Cores: "Cores", Heap: "Heap", Overhead: "Memory overhead", Partitions: "Shuffle partitions", Split: "Split size"}[r]
}

func (c Change) String() string {
	name := cmp.Or(c.Setting, map[Resource]string{Cores: "The number of workers"}[c.Resource], c.Resource.title())
	if c.From == c.To {
		return name + " pinned at " + c.To
	}
	return fmt.Sprintf("%s from %s to %s", name, c.From, c.To)
}

func (k Kept) String() string { return k.Resource.title() + ": " + k.Reason }

// Summary lists changes on one line.
func Summary(changes []Change) string {
	texts := make([]string, len(changes))
	for i, c := range changes {
		texts[i] = c.String()
	}
	return strings.Join(texts, ", ")
}

// Reasons gives each change with its evidence.
func (a *Advice) Reasons() (texts []string) {
	for _, c := range a.Changes {
		texts = append(texts, strings.TrimSpace(c.String()+". "+c.Evidence))
	}
	return texts
}

// FlagsNote warns of the flags that would make the lines do nothing. It is empty without any.
func (a *Advice) FlagsNote() string {
	if len(a.ReplacesFlags) == 0 {
		return ""
	}
	return "If the command has " + strings.Join(a.ReplacesFlags, " or ") + ", take that out: a flag wins over --conf."
}

// Outlook says in a sentence how a run would go.
func (a *Advice) Outlook(e Effect) string {
	var saves, costs []string
	add := func(amount float64, text func(float64) string) {
		if amount > 0 {
			saves = append(saves, text(amount))
		} else if amount < 0 {
			costs = append(costs, text(-amount))
		}
	}
	add(float64(e.SavedCoreMillis), func(ms float64) string {
		return humanize.CoreMillis(int64(ms)) + " of " + humanize.CoreMillis(a.CoreMillis.V)
	})
	add(e.SavedMemoryGiBHours.V, memoryText)
	add(e.SavedCost.V, func(x float64) string { return humanize.Money(x) + " at your prices" })

	text := fmt.Sprintf("A run would take %s instead of %s.", humanize.Millis(e.DurationMillis), humanize.Millis(a.DurationMillis.V))
	if e.DurationMillis == a.DurationMillis.V {
		text = "A run would still take " + humanize.Millis(e.DurationMillis) + "."
	}
	if len(saves) > 0 {
		text += " It would save " + strings.Join(saves, ", and ") + "."
	}
	if len(costs) > 0 {
		text += " It would add " + strings.Join(costs, ", and ") + "."
	}
	return text
}

func memoryText(gibHours float64) string {
	if gibHours < 1 {
		return humanize.Number(60*gibHours) + " GiB-min of memory"
	}
	return humanize.Number(gibHours) + " GiB-h of memory"
}
