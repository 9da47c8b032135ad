fn main() {
    let mut wheel = timewheel::Wheel::new();
    wheel.schedule(5, "fired").unwrap();
    wheel.advance(5, |wheel, event| println!("{}", wheel[event.id]));
}
