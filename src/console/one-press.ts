/**
 * A button acts once for a double click, or for a key that is held down. The second press would
 * repeat the act, or hit whatever the first one has moved under the pointer.
 */
export function ignoreRepeatedPresses(): void {
  function drop(event: Event): void {
    event.preventDefault();
    event.stopPropagation();
  }
  const isButton = ({ target }: Event): boolean =>
    target instanceof Element && target.closest('button') !== null;
  addEventListener('click', (event) => event.detail > 1 && isButton(event) && drop(event), true);
  addEventListener(
    'keydown',
    (event) =>
      event.repeat &&
      event.key === 'Enter' &&
      !(event.target instanceof HTMLTextAreaElement) &&
      drop(event),
    true,
  );
}
