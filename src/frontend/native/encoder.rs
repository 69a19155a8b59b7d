//! Turns the frames for one host into lines.

use std::cell::RefCell;
use std::rc::Rc;

use super::HostLink;
use crate::hub::NumberedEvent;
use crate::runtime::Recipient;
use crate::transport::Batch;
use crate::wire::frame::Frame;

pub struct Encoder {
    lines: RefCell<Batch>,
    link: Rc<dyn HostLink>,
}

impl Encoder {
    pub fn new(link: Rc<dyn HostLink>) -> Self {
        Self { lines: RefCell::default(), link }
    }
}

impl Recipient for Encoder {
    fn deliver(&self, frame: Frame) {
        self.lines.borrow_mut().push(&frame);
    }

    fn deliver_numbered(&self, event: &NumberedEvent) {
        self.lines.borrow_mut().push(event);
    }

    fn flush(&self) {
        self.link.send(self.lines.borrow_mut().take());
    }
}
