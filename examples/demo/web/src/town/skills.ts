import type { Client } from "@evenstep/client";
import { element } from "../dom.js";
import { Skill, TownSkillReq } from "../gen/town_evenstep.js";
import type { Town } from "./town.js";

const SKILLS = [
  { id: "sprint", key: "Digit1", skill: Skill.SPRINT, readyAt: "sprintMs" },
  { id: "blink", key: "Digit2", skill: Skill.BLINK, readyAt: "blinkMs" },
  { id: "firework", key: "Digit3", skill: Skill.FIREWORK, readyAt: "fireworkMs" },
] as const;

/** Runs the skills' buttons, and returns a function that takes their keys. */
export function showSkills(client: Client, { world }: Town): (code: string) => boolean {
  const buttons = SKILLS.map(({ id, key, skill, readyAt }) => {
    const button = element(id, HTMLButtonElement);
    button.addEventListener("click", () => {
      const degrees = Math.round(((world.self?.pose().facing ?? 0) * 180) / Math.PI);
      world.seat?.call(TownSkillReq, { skill, degrees }).catch(() => button.animate({ translate: ["-4px", "4px", "0"] }, 200));
      element("stage", HTMLElement).focus();
    });
    return { button, key, readyAt };
  });
  setInterval(() => {
    for (const { button, readyAt } of buttons) {
      const seconds = Math.ceil((Number(world.self?.state.cooldowns?.[readyAt] ?? 0) - client.serverTimeMs()) / 1000);
      const wait = seconds > 0 ? String(seconds) : "";
      if (button.dataset.wait === wait) continue;
      button.dataset.wait = wait;
      button.disabled = seconds > 0;
    }
  }, 100);
  return (code) => {
    const found = buttons.find(({ key }) => key === code);
    found?.button.click();
    return found !== undefined;
  };
}
