import { FindingsSection } from "./FindingsSection";
import { GroupsSection, LabelsSection } from "./GroupsSection";
import { SelectionSection } from "./SelectionSection";

export function Sidebar() {
  return (
    <aside class="card sidebar">
      <SelectionSection />
      <GroupsSection />
      <LabelsSection />
      <FindingsSection />
    </aside>
  );
}
